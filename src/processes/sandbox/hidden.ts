// What a sandbox cannot read.
import { homedir } from "node:os";
import { join } from "node:path";
import { foldersWithoutAccounts } from "../../agents/account-folders.ts";
import { builtInAgents, usualFolder } from "../../agents/table.ts";
import type { HomePaths } from "../../contract/home.ts";
import { canonical } from "../../git/folders.ts";
import type { Environment } from "../../helpers/environment.ts";

/** Under the user's home. */
const CREDENTIALS = [
  ...[".ssh", ".gnupg", ".password-store", ".local/share/keyrings", ".pki", ".netrc", ".git-credentials"],
  ...[".aws", ".azure", ".kube", ".docker", ".oci", ".terraform.d", ".vault-token"],
  ...[".pypirc", ".cargo/credentials.toml", ".gem/credentials", ".mozilla"],
  ...[".cockpit", ".claude.json", ".local/share/opencode/auth.json"],
];

/** Under the user's folder of settings. */
const CONFIGURED = ["gcloud", "gh", "glab-cli", "git/credentials", "github-copilot", "chromium", "google-chrome"];

export const userHomeOf = (environment: Environment): string => canonical(environment.HOME ?? homedir());

/** Every agent's folder is among them. A sandbox is then shown the parts of its own agent's that it needs. */
export function hiddenPaths({ root }: HomePaths, environment: Environment): string[] {
  const home = userHomeOf(environment);
  const settings = environment.XDG_CONFIG_HOME || join(home, ".config");
  const layouts = [
    ...builtInAgents.flatMap(({ accountFolder }) => accountFolder ?? []),
    ...Object.values(foldersWithoutAccounts),
  ];
  const agents = layouts.flatMap((layout) => [join(home, layout.usual), usualFolder(layout, environment)]);
  const paths = [
    ...CREDENTIALS.map((name) => join(home, name)),
    ...CONFIGURED.map((name) => join(settings, name)),
    ...agents,
  ];
  return [...new Set([root, ...paths.map(canonical)])];
}
