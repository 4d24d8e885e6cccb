// The nearest commands of acpx, another command line for ACP agents, with the same stand-in and the same Node.
import { readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { reportRatio, standIn, turnAbout, withCockpit } from "./kit.mjs";

const ROUNDS = 11;
/** Its background process leaves by itself this long after a prompt, should the closing below not be reached. */
const LINGER_SECONDS = "30";

/** `folder` is that of the installed package. */
export function measureAcpx(folder, sessions) {
  const { version, bin } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
  const agent = standIn.map((word) => JSON.stringify(word)).join(" ");
  const flags = ["--agent", agent, "--format", "json", "--ttl", LINGER_SECONDS];

  // Only for its scratch folders and bare environment.
  return withCockpit(async ({ node }) => {
    const acpx = (...args) => node(resolve(folder, bin.acpx), ...flags, ...args);
    const ratio = async (name, contender) =>
      reportRatio(`acpx ${version} ${name}`, await turnAbout([contender, () => node("-e", "0")], ROUNDS));
    function turn(verb) {
      if (!acpx(verb, "Hello").includes("echo: Hello")) throw new Error(`acpx ${verb} did not reach the stand-in`);
    }

    for (let number = 1; number < sessions; number++) acpx("sessions", "new", "--name", `session-${number}`);
    acpx("sessions", "new");
    // A release with this flag would otherwise start the agent, to ask it.
    const local = acpx("sessions", "list", "--help").includes("--local") ? ["--local"] : [];
    try {
      turn("prompt");
      await ratio("sessions list", () => acpx("sessions", "list", ...local));
      await ratio("sessions show", () => acpx("sessions", "show"));
      await ratio("prompt", () => turn("prompt"));
      await ratio("exec", () => turn("exec"));
    } finally {
      acpx("sessions", "close");
    }
  });
}
