import { spawn } from "node:child_process";
import { renderUnicodeCompact } from "uqr";
import type { Client } from "../../client/client.ts";
import type { ClientInput, Output } from "../../contract/operations/index.ts";
import { paint, print } from "../human/text.ts";
import { isForPerson } from "../json-output.ts";

function openInBrowser(url: string): void {
  const opener = process.env.BROWSER || (process.platform === "darwin" ? "open" : "xdg-open");
  // With no browser, the printed link is all that is needed.
  spawn(opener, [url], { stdio: "ignore", detached: true })
    .on("error", () => {})
    .unref();
}

export async function web(client: Client, { origin, noOpen }: ClientInput<"web">): Promise<Output<"web"> | undefined> {
  const link = await client.call("web.link", { origin });
  if (!isForPerson(process.argv.includes("--json"))) return link;
  if (origin) print(renderUnicodeCompact(link.url, { border: 2 }));
  else if (!noOpen) openInBrowser(link.url);
  print(`${link.url}\n${paint("dim", "The link signs one browser in, within five minutes.")}`);
  return undefined;
}
