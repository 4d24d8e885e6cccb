import { type LucideIcon, Plus } from "lucide-react";
import { type ComponentProps, type ReactElement, useState } from "react";
import { t } from "../words/index.ts";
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

export const QuietButton = (props: Props): ReactElement => <Button look="quiet" {...props} />;

export const SubmitButton = (props: Props): ReactElement => <Button type="submit" look="primary" {...props} />;

export const AddButton = (props: Props): ReactElement => <Button icon={Plus} {...props} />;

/** For a name of any length, which is cut off at the button's edge. */
export const NameButton = ({ text, ...rest }: Props & { text: string }): ReactElement => (
  <Button {...rest}>
    <span className="clip">{text}</span>
  </Button>
);

export const LinkButton = (props: ComponentProps<"a">): ReactElement => <a className="button" {...props} />;

export const IconLink = ({ icon: Icon, label, href, className = "" }: Props & { href: string }): ReactElement => (
  <a className={`button quiet icon-only ${className}`} href={href} aria-label={label}>
    {Icon && <Icon aria-hidden />}
  </a>
);

export const OnSwitch = ({ isOn, toggle }: { isOn: boolean; toggle(): unknown }): ReactElement => (
  <label className="row">
    <input type="checkbox" checked={isOn} onChange={() => attempt(toggle)} />
    {t("On")}
  </label>
);
