// A small shop with a sign-in, on loopback.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import type { Cockpit } from "../kit/cockpit.ts";
import { test as base, expect, lacks, runProcessesOf } from "../kit/index.ts";

const pages = {
  "/login": `<title>Sign in</title><div><div><h1>Sign in</h1><form method="post" action="/session">
    <label>User <input name="user"></label>
    <label>Keep <select name="keep"><option>for now</option><option>for a year</option></select></label>
    <button>Go</button></form></div></div>`,
  "/tricks": `<title>Tricks \x1b[31m</title><a href="/login" target="_blank">New window</a>
    <button onclick="document.title = confirm('Delete it?')">Delete</button><textarea></textarea>
    <input type="password" value="hunter2"><input type="password" value="hunter2" aria-label="a: b" placeholder="Secret">`,
  "/long": Array.from({ length: 1500 }, (_, index) => `<p>Paragraph ${index}</p>`).join(""),
  // Stands for a person who signs in.
  "/person": `<script>fetch("/session", { method: "POST", body: "user=pat" }).then(() => fetch("/done"))</script>`,
};

async function startSite() {
  const visits: { path: string; agent: string }[] = [];
  const server = createServer(async (request, response) => {
    visits.push({ path: request.url!, agent: request.headers["user-agent"]! });
    if (request.method === "POST") {
      const form = new URLSearchParams(await text(request));
      const age = form.get("keep") === "for a year" ? "; Max-Age=31536000" : "";
      return response.writeHead(303, { location: "/", "set-cookie": `user=${form.get("user")}; HttpOnly${age}` }).end();
    }
    const user = /user=(\w+)/.exec(request.headers.cookie ?? "")?.[1] ?? "stranger";
    const page = request.url === "/" ? `<title>Hello ${user}</title><h1>Orders of ${user}</h1>` : pages[request.url!];
    response.writeHead(page ? 200 : 404, { "content-type": "text/html; charset=utf-8" }).end(page ?? "Not here");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { server, visits, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}` };
}

export const test = base.extend<{ site: Awaited<ReturnType<typeof startSite>> }>({
  async site({ cockpit }, use) {
    const site = await startSite();
    await use(site);
    // A stopping daemon waits only so long for a browser, which then finishes leaving by itself.
    await cockpit.stop();
    await expect.poll(() => runProcessesOf(`${cockpit.home}/browser`)).toEqual([]);
    site.server.close();
    site.server.closeAllConnections();
  },
});

export const lacksChromium = lacks("chromium");

/** A new task, and its browser commands as it would run them. */
export async function visitor(cockpit: Cockpit, site: { url: string }, browserIdentity?: string) {
  const { taskId } = await cockpit.task("create", { command: "cat", browserIdentity });
  const inside = cockpit.as(taskId);
  const browser = (...words) => inside.ok("browser", ...words);
  return {
    taskId,
    browser,
    refusal: (...words) => inside.refusal("browser", ...words),
    greeting: async () => (await browser("open", site.url)).title,
    async signIn(user: string, keep = "for now") {
      await browser("open", `${site.url}/login`);
      await browser("type", "select", { text: keep });
      return (await browser("type", "input", { text: user, submit: true })).title;
    },
  };
}

export const referenceIn = (text: string, name: string) =>
  [...text.matchAll(new RegExp(`${name}\\\\*"[^\\]]*?(?:\\] )?\\[ref=(\\w+)`, "g"))].at(-1)![1];
