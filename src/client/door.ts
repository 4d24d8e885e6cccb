// Reaching the daemon from inside a sandbox, where its socket is hidden.
import { existsSync, readFileSync } from "node:fs";
import { connect, type Socket } from "node:net";
import { DOOR_FILE } from "../contract/door.ts";

/** Null outside a sandbox. */
export function doorIn(home: string): string | null {
  const path = `${home}/${DOOR_FILE}`;
  return existsSync(path) ? readFileSync(path, "utf8") : null;
}

/** Settles once the daemon has answered, so a failure means that nothing was sent. */
export function tunnelThrough(door: string): Promise<Socket> {
  const [address = "", host] = door.split(" ");
  const { port, username, password } = new URL(address);
  const credentials = btoa(`${decodeURIComponent(username)}:${password}`);
  const socket = connect(Number(port), "127.0.0.1");
  socket.write(`CONNECT ${host}:80 HTTP/1.1\r\nProxy-Authorization: Basic ${credentials}\r\n\r\n`);
  return new Promise((resolve, reject) => {
    socket.once("data", (head: Buffer) => (/^\S+ 200/.test(head.toString()) ? resolve(socket) : socket.destroy()));
    socket.on("error", reject).on("close", () => reject(new Error("No daemon answered")));
  });
}
