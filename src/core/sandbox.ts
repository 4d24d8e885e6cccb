import type { SandboxView } from "../contract/sandbox.ts";

export interface Sandbox {
  allowedHosts: string[];
}

export const sandboxViewOf = ({ allowedHosts }: Sandbox): SandboxView => ({ allowedHosts });
