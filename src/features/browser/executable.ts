// Whether this machine can run a browser, and which.
import { CockpitError } from "../../contract/errors.ts";
import { findProgram } from "../../git/folders.ts";
import type { Environment } from "../../helpers/environment.ts";

const USUAL_BROWSERS = [
  "chromium",
  "google-chrome",
  "google-chrome-stable",
  "chromium-browser",
  "/Applications/Chromium.app/Contents/MacOS/Chromium",
  "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
];

export const notAvailable = (message: string): CockpitError => new CockpitError("browser_not_available", message);

export function findBrowser(configured: string | null, environment: Environment): string {
  const found = (configured ? [configured] : USUAL_BROWSERS)
    .map((name) => findProgram(name, environment))
    .find(Boolean);
  if (found) return found;
  const cause = configured
    ? `The setting browser.executablePath names ${configured}, which is not a program.`
    : "Neither Chromium nor Chrome was found on PATH.";
  throw notAvailable(
    `${cause} Install one (\`apt install chromium\`, or \`brew install --cask google-chrome\`), or run \`cockpit settings set browser.executablePath PATH\`.`,
  );
}

export function requireDisplay({ DISPLAY, WAYLAND_DISPLAY }: Environment): void {
  if (process.platform !== "linux" || DISPLAY || WAYLAND_DISPLAY) return;
  throw notAvailable(
    "There is no display for a window: neither DISPLAY nor WAYLAND_DISPLAY is set. Run this on a desktop, or through `ssh -X`.",
  );
}
