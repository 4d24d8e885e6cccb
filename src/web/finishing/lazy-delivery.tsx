import { lazy, type ReactNode } from "react";
import type { Snapshot } from "../../contract/views.ts";
import { Boundary } from "../ui/page.tsx";

const Delivery = lazy(() => import("./delivery.tsx"));

/** Loaded only for a task that has a branch or a verification. */
export const LazyDelivery = ({ task, isUnderChanges }: { task: Snapshot; isUnderChanges?: boolean }): ReactNode =>
  (task.worktree || task.verification) && (
    <Boundary fallback={false}>
      <Delivery task={task} isUnderChanges={isUnderChanges} />
    </Boundary>
  );
