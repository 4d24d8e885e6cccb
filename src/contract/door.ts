// The way from inside a sandbox to the daemon: a tunnel through the sandbox's proxy, which its keeper passes on.

/** In the stand-in for Cockpit's home that a sandbox sees. It holds the proxy's URL, a space, and the host to ask for. */
export const DOOR_FILE = "sandbox-door";
