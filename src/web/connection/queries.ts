import { QueryClient, skipToken, type UseQueryResult, useQuery } from "@tanstack/react-query";
import type { Topic } from "../../contract/events.ts";
import type { Input, Output, RouteName } from "../../contract/operations/index.ts";
import { read } from "./socket.ts";

const GATHER_MS = 120;

// Events say when an answer is stale, and the socket does the waiting and retrying.
export const queryClient = new QueryClient({
  defaultOptions: { queries: { retry: false, networkMode: "always", refetchOnWindowFocus: false, gcTime: 60_000 } },
});

interface Options {
  /** For what changes without an event, such as files. */
  refetchInterval?: number | false;
  staleTime?: number;
  /** Zero for an answer that fills a form once, and so must never be an old one. */
  gcTime?: number;
  /** If false, it only shows the answer to what another component asks. */
  enabled?: boolean;
}

/** With a null input, no request is made. */
export const useRead = <Name extends RouteName>(
  name: Name,
  input: Input<Name> | null,
  options: Options = {},
): UseQueryResult<Output<Name>> =>
  useQuery({
    queryKey: [name, input],
    queryFn: input ? ({ signal }) => read(name, input, signal) : skipToken,
    ...options,
  });

/** For answers that many components share, and that a topic's event refreshes. */
export const UNTIL_EVENT: Options = { staleTime: Number.POSITIVE_INFINITY };

const due = new Set<string>();

/** Refetches an operation or a group of operations, optionally for one task. A burst of calls refetches once. */
export function refresh(nameOrGroup: RouteName | Topic, taskId?: string): void {
  const what = `${nameOrGroup} ${taskId}`;
  if (due.has(what)) return;
  due.add(what);
  const predicate = ({ queryKey }: { queryKey: readonly unknown[] }): boolean => {
    const [name, input] = queryKey as [string, { taskId?: string } | null];
    return `${name}.`.startsWith(`${nameOrGroup}.`) && (!taskId || input?.taskId === taskId);
  };
  setTimeout(async () => {
    due.delete(what);
    // An answer that is already on its way may be from before the change.
    await queryClient.cancelQueries({ predicate });
    await queryClient.invalidateQueries({ predicate });
  }, GATHER_MS);
}
