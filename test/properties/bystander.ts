import type { Cockpit } from "../kit/cockpit.ts";
import { expect, steps } from "../kit/index.ts";

/** Does the mischief while another task waits in mid-turn. That task and the daemon must notice nothing. */
export async function besideBystander(cockpit: Cockpit, mischief: () => Promise<unknown>) {
  const { taskId } = await cockpit.run(steps({ ask: "make" }));
  const daemon = cockpit.daemonPid;
  await mischief();
  await cockpit.task("approve", taskId);
  expect(await cockpit.reportAfter(taskId, 1)).toMatchObject({ stopReason: "turn_ended", message: "allow_once" });
  expect([cockpit.daemonPid, cockpit.loggedErrors]).toEqual([daemon, []]);
}
