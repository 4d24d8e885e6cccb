// The one button that brings back all that a reboot cut off.
import { RotateCcw } from "lucide-react";
import type { ReactNode } from "react";
import { joinWith, saidIn } from "../../contract/sentences/said.ts";
import { act, UNTIL_EVENT, useRead } from "../connection/socket.ts";
import { hasLostProcess, useTasks } from "../connection/tasks.ts";
import { Button } from "../ui/button.tsx";
import { tell } from "../ui/toasts.tsx";
import { t } from "../words/index.ts";

async function recoverAll(): Promise<void> {
  const { cutOff, ...answer } = await act("recover", { all: true });
  const left = cutOff.filter(({ resumed }) => !resumed);
  for (const loss of left) tell(joinWith(": ", [loss.name, saidIn(loss, "problem")]), "bad");
  if (left.length === 0) tell(saidIn(answer, "warning") || t("Everything was resumed."));
}

export function Recovery(): ReactNode {
  const mayBeAny = useTasks(({ byId }) => [...byId.values()].some(hasLostProcess));
  const { data } = useRead("recover.list", mayBeAny ? {} : null, UNTIL_EVENT);
  // Only those that the button would resume.
  const losses = data?.cutOff.filter(({ problem }) => !problem) ?? [];
  if (losses.length === 0) return null;
  return (
    <section className="card row wrap tone-warning" aria-label={t("Cut off")}>
      <div className="grow sentence">
        <h2>{t("Work that a restart or a crash cut off: {count}", { count: losses.length })}</h2>
        <p className="faint clip">{losses.map(({ name }) => name).join(", ")}</p>
      </div>
      <Button look="primary" icon={RotateCcw} run={recoverAll}>
        {t("Recover all")}
      </Button>
    </section>
  );
}
