import { lazy, type ReactElement, type ReactNode, useEffect } from "react";
import { useSession } from "../connection/session.ts";
import { connect, useLink } from "../connection/socket.ts";
import { Inbox } from "../inbox/inbox.tsx";
import { type InboxItem, useInbox } from "../inbox/items.ts";
import { NewTask } from "../new-task/new-task.tsx";
import { finishSending } from "../task/drafts.ts";
import { Button } from "../ui/button.tsx";
import { DialogHost } from "../ui/dialogs.tsx";
import { WithCode } from "../ui/said.tsx";
import { Boundary } from "../ui/states.tsx";
import { Toasts } from "../ui/toasts.tsx";
import { t } from "../words/index.ts";
import { PhoneBar, Sidebar } from "./navigation.tsx";
import { useLanguage } from "./preferences.ts";
import { useRoute } from "./route.ts";
import { useShortcuts } from "./shortcuts.tsx";
import { SignIn } from "./sign-in.tsx";

const TaskScreen = lazy(() => import("../task/task-screen.tsx"));
const Fleets = lazy(() => import("../fleet-runs/fleets.tsx"));
const FleetRunScreen = lazy(() => import("../fleet-runs/run-screen.tsx"));
const Digest = lazy(() => import("../morning/digest.tsx"));
const Schedules = lazy(() => import("../schedules/schedules.tsx"));
const ScheduleScreen = lazy(() => import("../schedules/schedule-screen.tsx"));
const Projects = lazy(() => import("../pages/projects.tsx"));
const Accounts = lazy(() => import("../pages/accounts.tsx"));
const Hooks = lazy(() => import("../pages/hooks.tsx"));
const Settings = lazy(() => import("../pages/settings.tsx"));

function screenFor(screen: string, subject: string | undefined, inbox: InboxItem[] | undefined): ReactNode {
  if (screen === "task" && subject) return <TaskScreen reference={subject} />;
  if (screen === "fleet") return subject ? <FleetRunScreen runId={subject} /> : <Fleets />;
  if (screen === "schedules") return subject ? <ScheduleScreen subject={subject} /> : <Schedules />;
  if (screen === "new" || screen === "new-child" || screen === "fork") {
    return (
      <NewTask
        parentTaskId={screen === "new-child" ? subject : undefined}
        forkFrom={screen === "fork" ? subject : undefined}
      />
    );
  }
  const pages = new Map([
    ["digest", Digest],
    ["projects", Projects],
    ["accounts", Accounts],
    ["hooks", Hooks],
    ["settings", Settings],
  ]);
  const Shown = pages.get(screen);
  return Shown ? <Shown /> : <Inbox items={inbox} />;
}

function OfflineBanner(): ReactNode {
  if (useLink(({ state }) => state) !== "offline") return null;
  return (
    <div className="offline tone-warning" role="alert">
      <p className="grow">
        <WithCode
          text={t(
            "Cockpit is out of reach, and this may be out of date. Agents go on working. Check the network, or run `cockpit daemon start`.",
          )}
        />
      </p>
      <Button onClick={connect}>{t("Try again")}</Button>
    </div>
  );
}

function Shell(): ReactElement {
  const { screen, subject } = useRoute();
  const inbox = useInbox();
  const waiting = inbox?.length ?? 0;
  useShortcuts();
  useEffect(finishSending, []);
  useEffect(() => {
    document.title = waiting > 0 ? `(${waiting}) Cockpit` : "Cockpit";
    navigator.setAppBadge?.(waiting).catch(() => {});
  }, [waiting]);
  return (
    <div className="shell" data-screen={screen}>
      <Button className="skip" onClick={() => document.querySelector("main")?.focus()}>
        {t("Skip to the content")}
      </Button>
      <OfflineBanner />
      <Sidebar waiting={waiting} />
      <main tabIndex={-1}>
        <Boundary key={`${screen}/${subject}`}>{screenFor(screen, subject, inbox)}</Boundary>
      </main>
      <PhoneBar waiting={waiting} />
      <DialogHost />
      <Toasts />
    </div>
  );
}

export function App(): ReactElement {
  const { screen, subject } = useRoute();
  const { language } = useLanguage();
  const isSignedIn = useSession(({ credential }) => credential !== null);
  const token = screen === "sign-in" ? subject : undefined;
  return <Boundary key={language}>{isSignedIn && !token ? <Shell /> : <SignIn token={token} />}</Boundary>;
}
