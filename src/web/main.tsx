import { QueryClientProvider } from "@tanstack/react-query";
import { createRoot } from "react-dom/client";
import { queryClient } from "./connection/socket.ts";
import { keepInSync } from "./connection/tasks.ts";
import { App } from "./shell/app.tsx";
import { startServiceWorker } from "./shell/notifications.ts";
import { applyPreferences } from "./shell/preferences.ts";
import "./styles/base.css";
import "./styles/controls.css";
import "./styles/shell.css";
import "./styles/cards.css";
import "./styles/task.css";
import "./styles/panel.css";
import "./styles/fleet.css";

keepInSync();
startServiceWorker();
void applyPreferences().then(() =>
  createRoot(document.getElementById("app") as HTMLElement).render(
    <QueryClientProvider client={queryClient}>
      <App />
    </QueryClientProvider>,
  ),
);
