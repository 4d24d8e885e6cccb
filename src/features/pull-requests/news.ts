// What has happened on a pull request: its state, failed checks and comments.
import { stripVTControlCharacters } from "node:util";
import * as z from "zod";
import type { OutsideComment } from "../../contract/operations/finishing.ts";
import { abridge, fenced, lastLines } from "../../helpers/text.ts";
import { type GitHub, GitHubError } from "./github.ts";

const LOG_LINES = 60;
const TEXT_CHARACTERS = 8000;

const words = z
  .string()
  .nullish()
  .transform((text) => text ?? "");

export const pull = z.object({
  number: z.int(),
  html_url: z.string(),
  state: z.enum(["open", "closed"]),
  merged_at: z.string().nullish(),
  merge_commit_sha: z.string().nullish(),
  head: z.object({ sha: z.string() }),
});

export type Pull = z.infer<typeof pull>;

const checkRuns = z
  .object({
    check_runs: z.array(
      z.object({
        id: z.number(),
        name: z.string(),
        conclusion: words,
        app: z.object({ slug: words }).nullish(),
        output: z.object({ title: words, summary: words, text: words }),
      }),
    ),
  })
  .transform((page) => page.check_runs);

const statuses = z
  .object({
    statuses: z.array(z.object({ id: z.number(), state: z.string(), context: z.string(), description: words })),
  })
  .transform((page) => page.statuses);

const comments = z.array(
  z.object({
    id: z.number(),
    body: words,
    html_url: words,
    state: words,
    author_association: words,
    user: z.object({ login: z.string() }).nullish(),
    path: words,
    line: z.int().nullish(),
    diff_hunk: words,
  }),
);

type Comment = z.infer<typeof comments>[number];

export interface News {
  /** What to tell the agent, by a key that marks it as seen. */
  forAgent: Map<string, string>;
  outside: Map<string, OutsideComment>;
}

/** Gives undefined for what is missing or forbidden, such as an expired log. A rate limit is still thrown. */
const unlessRefused = <Value>(reading: Promise<Value>): Promise<Value | undefined> =>
  reading.catch((error: unknown) => {
    if (error instanceof GitHubError && !error.retryAt && [403, 404, 410].includes(error.status ?? 0)) return undefined;
    throw error;
  });

const endOf = (log: string): string =>
  fenced(lastLines(stripVTControlCharacters(log.slice(-TEXT_CHARACTERS)).trimEnd(), LOG_LINES));

async function addFailedChecks(github: GitHub, commit: string, seen: Set<string>, news: News): Promise<void> {
  for (const { id, name, conclusion, app, output } of await github.readAll(`commits/${commit}/check-runs`, checkRuns)) {
    if (!["failure", "timed_out"].includes(conclusion) || seen.has(`check ${id}`)) continue;
    // Only a check of GitHub Actions has a log that GitHub itself serves.
    const log = app?.slug === "github-actions" && (await unlessRefused(github.readText(`actions/jobs/${id}/logs`)));
    const said = log || [output.title, output.summary, output.text].filter(Boolean).join("\n");
    news.forAgent.set(`check ${id}`, `The check "${name}" failed. The end of its log:\n${endOf(said)}`);
  }
  const reported = await unlessRefused(github.readAll(`commits/${commit}/status`, statuses));
  for (const { id, state, context, description } of reported ?? []) {
    const hasFailed = state === "failure" || state === "error";
    if (hasFailed && !seen.has(`status ${id}`))
      news.forAgent.set(`status ${id}`, `The check "${context}" failed: ${description}`);
  }
}

/** An association such as MEMBER does not say that someone may write, so GitHub is asked. */
async function mayWrite(github: GitHub, { user, author_association: association }: Comment): Promise<boolean> {
  if (association === "OWNER") return true;
  const asking =
    user &&
    github.read(`collaborators/${encodeURIComponent(user.login)}/permission`, z.object({ permission: z.string() }));
  return ["admin", "write"].includes((asking && (await unlessRefused(asking)))?.permission ?? "");
}

function describe({ user, body, path, line, diff_hunk: hunk }: Comment): string {
  const place = path && ` on ${path}${line ? `, line ${line}` : ""}`;
  return [`${user?.login} commented${place}:`, hunk && fenced(lastLines(hunk, 8)), abridge(body, TEXT_CHARACTERS)]
    .filter(Boolean)
    .join("\n");
}

async function addComments(github: GitHub, number: number, seen: Set<string>, news: News): Promise<void> {
  const writers = new Map<string | undefined, boolean>();
  const lists = {
    review: `pulls/${number}/reviews`,
    line: `pulls/${number}/comments`,
    comment: `issues/${number}/comments`,
  };
  for (const [kind, path] of Object.entries(lists)) {
    const all = await github.readAll(path, comments);
    for (const comment of all) {
      const { id, body, state, user, html_url: url } = comment;
      const key = `${kind} ${id}`;
      // An approval asks for nothing, and a pending review is its author's draft.
      if (seen.has(key) || !body.trim() || ["APPROVED", "PENDING", "DISMISSED"].includes(state)) continue;
      if (!writers.has(user?.login)) writers.set(user?.login, await mayWrite(github, comment));
      if (writers.get(user?.login)) news.forAgent.set(key, describe(comment));
      else news.outside.set(key, { author: user?.login ?? "", text: abridge(body, 1000), url });
    }
  }
}

export async function newsOf(github: GitHub, { number, head }: Pull, seen: string[]): Promise<News> {
  const news: News = { forAgent: new Map(), outside: new Map() };
  const known = new Set(seen);
  await addFailedChecks(github, head.sha, known, news);
  await addComments(github, number, known, news);
  return news;
}
