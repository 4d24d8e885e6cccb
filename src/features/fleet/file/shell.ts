// A template in a command becomes a reference to a shell variable, so the shell never parses its value as code. The
// command's quoting is tracked only so that the value stays one word.
import { parseTemplate, type Reference, TemplateError } from "./template.ts";

/** Marks a template's place while the command is scanned. A command cannot contain NUL, so this is unambiguous. */
const SLOT = "\0";

const HERE_DOCUMENT = /^<<-?[ \t]*(["'\\]?)([\w.-]+)["']?/;

/** The token that opened a construct. Inside "(" and "`", plain shell words follow, as at the top level. */
type Opener = "'" | '"' | "#" | "<<" | "<<'" | "$((" | "(" | "`";

export const variableFor = (index: number): string => `fleet_value_${index}`;

function expansionIn({ innermost: opener, arithmeticDepth }: Scanner, index: number): string {
  const expansion = `\${${variableFor(index)}}`;
  if (arithmeticDepth > 0)
    throw new TemplateError("a template cannot stand in $((…)), where a shell would evaluate it. Use test or expr");
  if (opener === "<<'")
    throw new TemplateError("a template cannot stand in a quoted here-document. Take the quotes off its delimiter");
  if (opener === "'") return `'"${expansion}"'`;
  return opener === '"' || opener === "<<" ? expansion : `"${expansion}"`;
}

class Scanner {
  /** How many arithmetic parentheses are open. Arithmetic evaluates even quoted or substituted text inside it. */
  arithmeticDepth = 0;
  private readonly open: Opener[] = [];
  private document: { opener: Opener; delimiter: string; hasBegun: boolean } | null = null;

  get innermost(): Opener | undefined {
    return this.open.at(-1);
  }

  /** Takes the token at the start of `rest`, and returns its length. */
  take(rest: string, previous: string): number {
    const { innermost } = this;
    const [character] = rest;
    if (character === "\n" && innermost !== "'" && innermost !== '"') return this.endLine(rest);
    if (innermost === "'") return character === "'" ? this.close(1) : 1;
    if (innermost === "#" || innermost === "<<'") return 1;
    if (character === "\\") return rest[1] === SLOT ? 1 : 2;
    if (rest.startsWith("$((")) return this.begin("$((", 2);
    if (rest.startsWith("$(")) return this.begin("(", 2);
    if (character === "`") return innermost === "`" ? this.close(1) : this.begin("`", 1);
    if (innermost === '"') return character === '"' ? this.close(1) : 1;
    if (innermost === "<<") return 1;
    if (character === "(") return this.begin(innermost === "$((" ? "$((" : "(", 1);
    if (character === ")") return innermost === "(" || innermost === "$((" ? this.close(1) : 1;
    if (character === "'" || character === '"') return this.begin(character, 1);
    if (character === "#" && /[\s;&|(]/.test(previous)) return this.begin("#", 1);
    const [heading, quote, delimiter] = (innermost !== "$((" && HERE_DOCUMENT.exec(rest)) || [];
    if (!heading || !delimiter) return 1;
    this.document = { opener: quote ? "<<'" : "<<", delimiter, hasBegun: false };
    return heading.length;
  }

  private endLine(rest: string): number {
    const { document } = this;
    if (this.innermost === "#") this.open.pop();
    if (!document) return 1;
    if (!document.hasBegun) this.open.push(document.opener);
    document.hasBegun = true;
    const [line = ""] = /^\n.*/.exec(rest) ?? [];
    if (line.trim() !== document.delimiter) return 1;
    this.document = null;
    return this.close(line.length);
  }

  private begin(opener: Opener, length: number): number {
    if (opener === "$((") this.arithmeticDepth += 1;
    this.open.push(opener);
    return length;
  }

  private close(length: number): number {
    if (this.open.pop() === "$((") this.arithmeticDepth -= 1;
    return length;
  }
}

/** The script expects the value of `references[index]` in the variable named `variableFor(index)`. */
export function compileCommand(command: string): { script: string; references: Reference[] } {
  if (command.includes(SLOT)) throw new TemplateError("a command cannot hold a NUL character. Take it out");
  const parts = parseTemplate(command);
  const text = parts.map((part) => (typeof part === "string" ? part : SLOT)).join("");
  const scanner = new Scanner();
  let script = "";
  for (let at = 0, slot = 0; at < text.length; ) {
    const length = text[at] === SLOT ? 1 : scanner.take(text.slice(at), text[at - 1] ?? "\n");
    script += text[at] === SLOT ? expansionIn(scanner, slot++) : text.slice(at, at + length);
    at += length;
  }
  return { script, references: parts.filter((part) => typeof part !== "string") };
}
