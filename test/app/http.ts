// The app's port without a browser, so that any header can be sent.
import { once } from "node:events";
import { request } from "node:http";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { WebSocket } from "ws";
import type { Cockpit } from "../kit/cockpit.ts";

export async function ask(origin: string, method: string, path: string, headers: object = {}, body?: string) {
  const [response] = await once(
    request(origin, { method, path, headers: { ...headers }, agent: false }).end(body),
    "response",
  );
  return { status: response.statusCode, body: await text(response) };
}

export const redeem = (link: string, headers = {}) => {
  const { origin, hash } = new URL(link);
  return ask(
    origin,
    "POST",
    "/sign-in",
    { origin, ...headers },
    JSON.stringify({ token: hash.split("/")[1], name: "Script" }),
  );
};

export async function signIn(cockpit: Cockpit) {
  const { url } = await cockpit.ok("web");
  return { origin: new URL(url).origin, ...JSON.parse((await redeem(url)).body).data };
}

/** `outcome` is "hello", the status that refused the upgrade, or the code that the socket was closed with. */
export async function openSocket({ origin, token }, headers: object = { origin }) {
  const socket = new WebSocket(`${origin.replace("http", "ws")}/socket`, ["cockpit.v1", token], {
    headers: { ...headers },
  });
  onTestFinished(() => socket.terminate());
  const messages: any[] = [];
  const replies = new Map();
  const closed = new Promise((resolve) => socket.on("error", () => {}).on("close", resolve));
  const outcome = await new Promise((resolve) => {
    closed.then(resolve);
    socket.on("unexpected-response", (_request, response) => resolve(response.statusCode));
    socket.on("message", (data) => {
      const message = JSON.parse(String(data));
      messages.push(message);
      replies.get(message.id)?.(message.reply);
      resolve(message.kind);
    });
  });
  const call = (name: string, input = {}) =>
    new Promise<any>((resolve) => {
      const id = replies.size + 1;
      replies.set(id, resolve);
      socket.send(JSON.stringify({ id, name, input }));
    });
  return { socket, outcome, closed, call, messages };
}
