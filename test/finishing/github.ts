// A local GitHub for the real `gh`, on a unix socket. Each request and reply is checked against GitHub's own description.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import Ajv from "ajv";
import { expect, onTestFinished } from "vitest";
import type { Cockpit } from "../kit/cockpit.ts";
import { repositoryRoot, writeFile } from "../kit/machine.ts";

const DESCRIPTION = join(repositoryRoot, "test/agents/node_modules/@octokit/openapi/generated/api.github.com.json");
/** Far smaller than what is asked for, so that every list is paged. */
const PAGE_SIZE = 2;

/** Ajv takes `nullable` only beside a type. */
const withNulls = (_key, value) =>
  value?.nullable === true && !value.type ? { anyOf: [{ ...value, nullable: undefined }, { type: "null" }] } : value;

const description = JSON.parse(readFileSync(DESCRIPTION, "utf8"), withNulls);
const ajv = new Ajv({ strict: false, validateFormats: false, validateSchema: false }).addSchema(description, "github");

const follow = (node) =>
  node?.$ref
    ? node.$ref
        .split("/")
        .slice(1)
        .reduce((part, name) => part[name], description)
    : node;

function problemsWith(schema, value): string[] {
  const validate = ajv.compile(JSON.parse(JSON.stringify(schema).replaceAll('"#/', '"github#/')));
  return validate(value) ? [] : [ajv.errorsText(validate.errors)];
}

/** The least value that a schema allows, with these fields in it. */
function fill(given, fields?) {
  const schema = follow(given);
  if (fields === null || (fields === undefined && schema.nullable)) return null;
  if (schema.type === "array") return (fields ?? []).map((one) => fill(schema.items, one));
  const [alternative] = schema.anyOf ?? schema.oneOf ?? schema.allOf ?? [];
  if (alternative && !schema.properties) return fill(alternative, fields);
  if (!schema.properties)
    return fields ?? schema.enum?.[0] ?? { string: "", integer: 1, number: 1, boolean: false, object: {} }[schema.type];
  const names = new Set([...(schema.required ?? []), ...Object.keys(fields ?? {})]);
  return Object.fromEntries([...names].map((name) => [name, fill(schema.properties[name], fields?.[name])]));
}

export async function startGitHub(cockpit: Cockpit, tipOf: (branch: string) => string) {
  const state = {
    pulls: [] as any[],
    checks: [] as any[],
    logs: {} as Record<string, string>,
    reviews: [] as any[],
    lineComments: [] as any[],
    comments: [] as any[],
    permissions: {} as Record<string, string>,
    /** While this is in the future, every request is refused. In seconds. */
    limitedUntil: 0,
    requests: [] as { method: string; path: string; at: number }[],
    /** Runs once for the next request with this path, which is answered when it ends. */
    meanwhile: new Map<string, () => Promise<unknown>>(),
  };
  const problems: string[] = [];
  const present = ({ branch, ...pull }) => ({ ...pull, head: { ref: branch, sha: tipOf(branch) } });
  const routes = {
    "get pulls": ({ query }) => state.pulls.filter(({ branch }) => `acme:${branch}` === query.get("head")).map(present),
    "post pulls"({ body: { head, base, title, body, draft } }) {
      const number = state.pulls.length + 1;
      state.pulls.push({
        number,
        branch: head,
        base: { ref: base },
        title,
        body,
        draft,
        state: "open",
        html_url: `https://github.com/acme/shop/pull/${number}`,
      });
      return present(state.pulls.at(-1));
    },
    "get pulls/{pull_number}": ({ id }) => present(state.pulls[id - 1]),
    "get pulls/{pull_number}/reviews": () => state.reviews,
    "get pulls/{pull_number}/comments": () => state.lineComments,
    "get issues/{issue_number}/comments": () => state.comments,
    "get commits/{ref}/check-runs": ({ id }) => ({
      check_runs: state.checks.filter(({ head_sha }) => head_sha === id),
    }),
    "get commits/{ref}/status": () => ({ statuses: [] }),
    "get collaborators/{username}/permission": ({ id }) => ({ permission: state.permissions[id] ?? "read" }),
    "get actions/jobs/{job_id}/logs": null,
  };

  async function answer(request, response) {
    const { pathname, searchParams: query } = new URL(request.url, "http://github");
    const method = request.method.toLowerCase();
    if (pathname.startsWith("/stored/")) return response.end(state.logs[pathname.slice("/stored/".length)]);
    state.requests.push({ method, path: pathname, at: Date.now() });
    const interruption = state.meanwhile.get(pathname);
    state.meanwhile.delete(pathname);
    await interruption?.();
    const patternOf = (route: string) =>
      new RegExp(`^${route.replace(" ", " /repos/acme/shop/").replace(/{\w+}/, "([^/]+)")}$`);
    const route = Object.keys(routes).find((one) => patternOf(one).test(`${method} ${pathname}`))!;
    const id = patternOf(route).exec(`${method} ${pathname}`)![1];
    const { parameters, requestBody, responses } =
      description.paths[`/repos/{owner}/{repo}/${route.split(" ")[1]}`][method];
    for (const [name, value] of query) {
      const { schema } = parameters.map(follow).find((parameter) => parameter.name === name);
      problems.push(...problemsWith(schema, schema.type === "integer" ? Number(value) : value));
    }
    const body = requestBody && JSON.parse(await text(request));
    if (body) problems.push(...problemsWith(requestBody.content["application/json"].schema, body));
    const send = (status: number, schema, fields, headers = {}) => {
      const value = fill(schema, fields);
      problems.push(...problemsWith(schema, value));
      response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(value));
    };
    if (state.limitedUntil * 1000 > Date.now()) {
      const headers = { "x-ratelimit-remaining": "0", "x-ratelimit-reset": state.limitedUntil };
      return send(403, description.components.schemas["basic-error"], { message: "API rate limit exceeded" }, headers);
    }
    const status = Number(Object.keys(responses)[0]);
    if (status === 302) return response.writeHead(302, { location: `https://api.github.com/stored/${id}` }).end();
    const whole = routes[route]({ id, query, body });
    const list = Array.isArray(whole) ? whole : (whole.check_runs ?? []);
    const end = Number(query.get("page") ?? 1) * PAGE_SIZE;
    const page = list.slice(end - PAGE_SIZE, end);
    query.set("page", String(end / PAGE_SIZE + 1));
    const link = list.length > end ? { link: `<https://api.github.com${pathname}?${query}>; rel="next"` } : {};
    const { schema } = follow(responses[status]).content["application/json"];
    send(status, schema, Array.isArray(whole) ? page : whole.check_runs ? { check_runs: page } : whole, link);
  }

  const server = createServer((request, response) =>
    answer(request, response).catch((error) => {
      problems.push(`${request.method} ${request.url}: ${error.stack}`);
      response.writeHead(500).end();
    }),
  );
  const socket = join(cockpit.machine.root, "github.sock");
  await once(server.listen(socket), "listening");
  writeFile(join(cockpit.machine.user, ".config/gh/config.yml"), `http_unix_socket: ${socket}\n`);
  onTestFinished(() => {
    server.close();
    expect(problems).toEqual([]);
  });
  return state;
}
