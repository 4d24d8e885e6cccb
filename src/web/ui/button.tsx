import type { LucideIcon } from "lucide-react";
import { type ComponentProps, type ReactElement, useState } from "react";
import { attempt } from "./toasts.tsx";

interface Props extends ComponentProps<"button"> {
  look?: "primary" | "danger" | "quiet";
  icon?: LucideIcon;
  /** Names a button that shows only its icon. */
  label?: string;
  /** Work that may fail. The button ignores presses until it is over, and a failure is shown. */
  run?: () => unknown;
}

export function Button({ look, icon: Icon, label, run, className = "", children, ...rest }: Props): ReactElement {
  const [isBusy, setBusy] = useState(false);
  async function press(): Promise<void> {
    if (!run || isBusy || rest["aria-disabled"]) return;
    setBusy(true);
    await attempt(run);
    setBusy(false);
  }
  return (
    <button
      type="button"
      className={`button ${look ?? ""} ${children ? "" : "icon-only"} ${className}`}
      aria-label={label}
      title={label}
      aria-busy={isBusy || undefined}
      onClick={press}
      {...rest}
    >
      {Icon && <Icon aria-hidden />}
      {children}
    </button>
  );
}
