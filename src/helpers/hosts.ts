// Hosts as a sandbox's rules name them: `example.com`, `*.example.com` or `[::1]`, each with an optional `:PORT`.

const LABEL = "[a-z0-9_]([a-z0-9_-]{0,61}[a-z0-9])?";
const RULE = new RegExp(
  `^(?<name>\\*(\\.${LABEL}){2,}|${LABEL}(\\.${LABEL})*|\\[[0-9a-f:]{2,39}\\])(:(?<port>[1-9]\\d{0,4}))?$`,
);
const LONGEST_RULE = 260;

/** Null if the text is no rule. A wildcard needs two labels after it, as `*.com` would admit nearly anything. */
export function parseHostRule(text: string): { name: string; port: number | null } | null {
  const { name, port } = (text.length <= LONGEST_RULE && RULE.exec(text.toLowerCase())?.groups) || {};
  return name && Number(port ?? 0) <= 0xffff ? { name, port: port ? Number(port) : null } : null;
}

/** The rule that admits exactly this connection. */
export const hostRuleFor = (host: string, port: number): string =>
  `${host.includes(":") ? `[${host}]` : host.replace(/\.$/, "")}:${port}`.toLowerCase();

/** Null if the text is no web address. */
export function hostRuleOfUrl(text: string): string | null {
  const url = URL.canParse(text) ? new URL(text) : null;
  return url?.hostname ? `${url.hostname}:${url.port || (url.protocol === "http:" ? 80 : 443)}` : null;
}

/** Whether one of the rules admits all that `wanted` does. */
export function admitsHost(rules: string[], wanted: string): boolean {
  const target = parseHostRule(wanted);
  return rules.map(parseHostRule).some((rule) => {
    if (!target || !rule || (rule.port !== null && rule.port !== target.port)) return false;
    // A wildcard is for names, and `*.0.0.1` must not admit an address.
    const isName = !/\.\d+$/.test(target.name);
    return rule.name === target.name || (isName && rule.name[0] === "*" && target.name.endsWith(rule.name.slice(1)));
  });
}
