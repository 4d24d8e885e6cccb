import { type ComponentProps, type KeyboardEvent, type ReactElement, type ReactNode, useState } from "react";
import { Failure } from "./states.tsx";
import { tellWarnings } from "./toasts.tsx";

/** Safari ends an IME composition before it sends the key event, which can then be recognised only by its code, 229. */
export const isComposing = ({ nativeEvent, keyCode }: KeyboardEvent): boolean =>
  nativeEvent.isComposing || keyCode === 229;

interface Props extends Omit<ComponentProps<"form">, "onSubmit"> {
  submit(submitter: HTMLElement | null): unknown;
  children: ReactNode;
}

/** Submits one at a time, also on Ctrl-Enter. A refusal is shown in place, and what was typed stays. */
export function Form({ submit, children, ...rest }: Props): ReactElement {
  const [isBusy, setBusy] = useState(false);
  const [error, setError] = useState<unknown>(null);
  async function run(submitter: HTMLElement | null): Promise<void> {
    setBusy(true);
    setError(null);
    try {
      tellWarnings(await submit(submitter));
    } catch (failure) {
      setError(failure);
    }
    setBusy(false);
  }
  return (
    <form
      aria-busy={isBusy || undefined}
      onSubmit={(event) => {
        event.preventDefault();
        if (!isBusy) void run((event.nativeEvent as SubmitEvent).submitter);
      }}
      onKeyDown={(event) => {
        if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey) || isComposing(event)) return;
        event.preventDefault();
        event.currentTarget.requestSubmit();
      }}
      {...rest}
    >
      {children}
      {error !== null && <Failure error={error} />}
    </form>
  );
}
