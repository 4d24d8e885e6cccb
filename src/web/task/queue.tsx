import { Paperclip, X } from "lucide-react";
import type { ReactNode } from "react";
import { useRead } from "../connection/queries.ts";
import { act } from "../connection/socket.ts";
import { Button } from "../ui/button.tsx";
import { t } from "../words/index.ts";

export function Queue({ taskId }: { taskId: string }): ReactNode {
  const { queue = [], held } = useRead("task.queue", { taskId }).data ?? {};
  if (queue.length === 0) return null;
  const count = queue.length;
  return (
    <section className="queue" aria-label={t("Queue")}>
      <div className="row">
        <small className="grow">
          {held ? t("Held until your next message: {count}", { count }) : t("Queued: {count}", { count })}
        </small>
        <Button look="quiet" run={() => act("task.queue", { taskId, clear: true })}>
          {t("Clear the queue")}
        </Button>
      </div>
      <ol>
        {queue.map(({ messageId, text, files }) => (
          <li key={messageId} className="row">
            {files && <Paperclip className="faint" aria-hidden />}
            <span className="clip grow">{[text.trim(), files?.join(", ")].filter(Boolean).join(" · ")}</span>
            <Button
              look="quiet"
              icon={X}
              label={t("Take it back")}
              run={() => act("task.queue", { taskId, remove: messageId })}
            />
          </li>
        ))}
      </ol>
    </section>
  );
}
