// Which of a terminal's processes may be the one that waits for input.
import { expect, test } from "../kit/index.ts";

test.skipIf(process.platform !== "linux")(
  "a reader is found that starts late, and has lost its parent",
  async ({ cockpit }) => {
    const reader = "(read answer </dev/tty; echo got $answer; touch done) &";
    const until = (file: string) => `while [ ! -e ${file} ]; do sleep 0.05; done`;
    const command = `read first; ${until("go")}; (${reader}); ${until("done")}`;
    const { taskId, report } = await cockpit.task("run", { command, directory: "." });
    expect(report.stopReason).toBe("terminal_prompt");

    await cockpit.task("send", taskId, { text: "one" });
    expect(await cockpit.task("wait", taskId, { since: 1, timeout: 0.5 })).toMatchObject({ timeout: true });
    cockpit.file("go", "");
    expect(await cockpit.reportAfter(taskId, 1)).toMatchObject({ stopReason: "terminal_prompt" });
    expect(await cockpit.ask(taskId, "two")).toMatchObject({ message: expect.stringContaining("got two") });
  },
);

test.skipIf(process.platform !== "linux")("a wait that follows a long silence is seen", async ({ cockpit }) => {
  // By then the keeper only asks whether anything has run.
  const { report } = await cockpit.task("run", { command: "sleep 4; read answer" });
  expect(report.stopReason).toBe("terminal_prompt");
});
