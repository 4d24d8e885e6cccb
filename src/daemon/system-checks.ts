// What `doctor` checks only on some systems. Each check describes what it found, or throws.
import { sentence } from "../contract/sentences/index.ts";
import { hasKeychain, keychainProblem } from "../keeper/system/keychain.ts";
import { hasTerminals } from "../keeper/system/terminal-support.ts";

async function describeKeychain(): Promise<string> {
  const problem = await keychainProblem();
  if (!problem) return "the daemon can read the Keychain";
  throw new Error(
    `The daemon cannot read the Keychain (${problem}), so Claude Code will say that it is not signed in. That happens to a daemon that was started over ssh, and may under launchd. Run \`cockpit daemon restart\` in a terminal on the Mac's own screen, or over ssh after \`security unlock-keychain\`.`,
  );
}

export const systemChecks = (): [name: string, describe: () => Promise<string>][] =>
  Object.entries({
    ...(hasKeychain && { keychain: describeKeychain }),
    ...(!hasTerminals() && { terminals: () => Promise.reject(new Error(sentence("no_terminals"))) }),
  });
