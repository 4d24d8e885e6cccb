// JSON-RPC bookkeeping as plain data, so that a pending call survives a restart of the daemon.
import type { AdapterStep } from "./adapter.ts";

export type RpcId = string | number;

export interface RpcError {
  code: number;
  message: string;
  data?: unknown;
}

export interface RpcFrame {
  id?: RpcId;
  method?: string;
  params?: unknown;
  result?: unknown;
  error?: RpcError;
}

export interface RpcState<Purpose extends string> {
  lastCall: number;
  calls: Record<string, Purpose>;
}

export function call<Purpose extends string>(
  step: AdapterStep<RpcState<Purpose>>,
  purpose: NoInfer<Purpose>,
  method: string,
  params: object,
): void {
  const id = ++step.state.lastCall;
  step.state.calls[id] = purpose;
  step.write({ jsonrpc: "2.0", id, method, params });
}

export function notify(step: AdapterStep<unknown>, method: string, params: object): void {
  step.write({ jsonrpc: "2.0", method, params });
}

export function reply(step: AdapterStep<unknown>, id: RpcId, result: object): void {
  step.write({ jsonrpc: "2.0", id, result });
}

export function refuseUnknown(step: AdapterStep<unknown>, id: RpcId, method: string): void {
  step.write({ jsonrpc: "2.0", id, error: { code: -32601, message: `Cockpit does not offer ${method}` } });
}

export function describeError({ message, data }: RpcError): string {
  if (data === undefined || data === null) return String(message);
  return `${message}: ${typeof data === "string" ? data : JSON.stringify(data)}`;
}

interface Receivers<AnyStep, Purpose> {
  response(step: AnyStep, purpose: Purpose, frame: RpcFrame): void;
  request(step: AnyStep, id: RpcId, method: string, params: unknown): void;
  notification(step: AnyStep, method: string, params: unknown): void;
}

export function dispatch<Purpose extends string, AnyStep extends AdapterStep<RpcState<Purpose>>>(
  step: AnyStep,
  frame: RpcFrame,
  on: Receivers<AnyStep, Purpose>,
): void {
  const { id, method, params = {} } = frame;
  if (method !== undefined) {
    if (id === undefined) on.notification(step, method, params);
    else on.request(step, id, method, params);
    return;
  }
  const purpose = typeof id === "number" ? step.state.calls[id] : undefined;
  if (purpose === undefined) return;
  delete step.state.calls[String(id)];
  on.response(step, purpose, frame);
}
