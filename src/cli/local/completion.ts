// Shell completion, generated from the table of operations. Every shell's script uses the same list of patterns.
import type { Command } from "../../contract/manifest.ts";
import { commandsUnder } from "../help.ts";
import { flagsOf, wordsOf } from "../parse.ts";
import { shortCommands } from "../short-commands.ts";

export type Shell = "bash" | "zsh" | "fish";

/** A placeholder for the ids of open tasks. The script asks Cockpit for them when it completes. */
const TASK_IDS = "@tasks";
const LIST_TASK_IDS = `env COCKPIT_AUTOSTART=0 cockpit task list --summary --json 2>/dev/null | grep -o '"id":"[0-9a-f]*"' | cut -d'"' -f4`;

/** A glob pattern for the words before the cursor, and what may follow them. */
type Rule = [pattern: string, words: string[]];

/** The first rule that matches wins. */
function rulesFor(commands: Command[]): Rule[] {
  const listed = commandsUnder([...commands, ...shortCommands(commands)], []);
  const leaves = listed.flatMap((command): Rule[] => {
    const path = wordsOf(command).join(" ");
    const { parameters } = command;
    const values = parameters
      .filter(({ type, positional }) => type !== "boolean" && !positional)
      .flatMap((parameter) =>
        flagsOf(parameter)
          .filter((flag) => flag !== "stdin")
          .map((flag): Rule => [`${path} *--${flag} `, parameter.choices ?? []]),
      );
    const positionals = parameters.flatMap(({ positional, field, choices = [] }) =>
      positional ? (field === "taskId" ? [TASK_IDS] : choices) : [],
    );
    const flags = [...parameters.flatMap(flagsOf), "json", "help"].map((flag) => `--${flag}`);
    return [...values, [`${path} *`, [...positionals, ...flags]]];
  });
  const groups = new Map<string, string[]>();
  for (const words of listed.map(wordsOf)) {
    for (const [depth, word] of words.entries()) {
      const before = [...words.slice(0, depth), ""].join(" ");
      groups.set(before, [...new Set([...(groups.get(before) ?? []), word])]);
    }
  }
  return [...leaves, ...groups];
}

/** The command, the same in every shell, that prints the candidates. */
function printCommand(words: string[]): string {
  const fixed = `printf '%s\\n' ${words.filter((word) => word !== TASK_IDS).join(" ")}`;
  return words.includes(TASK_IDS) ? `${fixed}; ${LIST_TASK_IDS}` : fixed;
}

/** Where nothing is offered, each shell falls back to file names. */
function posixFunction(rules: Rule[]): string {
  const cases = rules.map(([pattern, words]) => `    "${pattern.replaceAll("*", '"*"')}") ${printCommand(words)} ;;`);
  return `_cockpit_words() {\n  case "$1" in\n${cases.join("\n")}\n  esac\n}\n`;
}

const scripts: Record<Shell, (rules: Rule[]) => string> = {
  bash: (rules) => `${posixFunction(rules)}
_cockpit() {
  local before="" word
  for word in "\${COMP_WORDS[@]:1:COMP_CWORD-1}"; do before+="$word "; done
  COMPREPLY=($(compgen -W "$(_cockpit_words "$before")" -- "\${COMP_WORDS[COMP_CWORD]}"))
}
complete -o default -F _cockpit cockpit
`,
  zsh: (rules) => `${posixFunction(rules)}
_cockpit() {
  local before="" word
  for word in \${words[2,CURRENT-1]}; do before+="$word "; done
  compadd -- $(_cockpit_words "$before") || _files
}
compdef _cockpit cockpit
`,
  fish(rules) {
    const cases = rules.map(([pattern, words]) => {
      const offer = words.length > 0 ? printCommand(words) : "__fish_complete_path (commandline -ct)";
      return `    case '${pattern}'\n      ${offer}`;
    });
    return `function __cockpit_words
  set -l before (string join '' -- (commandline -opc)[2..]' ')
  switch "$before"
${cases.join("\n")}
  end
end
complete -c cockpit -f -a '(__cockpit_words)'
`;
  },
};

export const completionScript = (commands: Command[], shell: Shell): string => scripts[shell](rulesFor(commands));
