// Reaching the daemon from inside a sandbox, where its socket is hidden.
import { existsSync, readFileSync } from "node:fs";
import { connect, type Socket } from "node:net";
import { DOOR_FILE } from "../contract/door.ts";

/** Null outside a sandbox. */
export function doorIn(home: string): string | null {
  const path = `${home}/${DOOR_FILE}`;
  return existsSync(path) ? readFileSync(path, "utf8") : null;
}

/** `opened` settles once the daemon has answered, so its failure means that nothing was sent. */
export function tunnelThrough(door: string, signal?: AbortSignal): { socket: Socket; opened: Promise<void> } {
  const [address = "", host] = door.split(" ");
  const { port, username, password } = new URL(address);
  const credentials = btoa(`${decodeURIComponent(username)}:${password}`);
  const socket = connect({ port: Number(port), host: "127.0.0.1", signal });
  socket.write(`CONNECT ${host}:80 HTTP/1.1\r\nProxy-Authorization: Basic ${credentials}\r\n\r\n`);
  const opened = new Promise<void>((resolve, reject) => {
    socket.once("data", (head: Buffer) => (/^\S+ 200/.test(head.toString()) ? resolve() : socket.destroy()));
    socket.on("error", reject).on("close", () => reject(new Error("No daemon answered")));
  });
  return { socket, opened };
}
