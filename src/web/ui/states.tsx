// What a screen shows in place of its content.
import type { UseQueryResult } from "@tanstack/react-query";
import type { LucideIcon } from "lucide-react";
import { Component, type ReactElement, type ReactNode, Suspense } from "react";
import { type Holding, saidIn, type Warned } from "../../contract/sentences/said.ts";
import { t } from "../words/index.ts";
import { Button } from "./button.tsx";
import { FailureText, useWorded, WithCode } from "./said.tsx";

/** A field that the daemon sent, in the app's words. `or` stands in for an empty one. */
export const Advice = <Name extends string>(props: {
  of: Holding<NoInfer<Name>>;
  field: Name;
  or?: string;
}): ReactNode => <WithCode text={useWorded(saidIn(props.of, props.field) || (props.or ?? "")).text} />;

export const Caution = ({ of }: { of: Warned }): ReactNode =>
  of.warning && (
    <small className="tone-warning">
      <Advice of={of} field="warning" />
    </small>
  );

export function Empty({
  icon: Icon,
  title,
  text,
  children,
}: {
  icon: LucideIcon;
  title: string;
  text?: string;
  children?: ReactNode;
}): ReactElement {
  return (
    <div className="empty">
      <Icon aria-hidden />
      <h2>{title}</h2>
      {text && (
        <p>
          <WithCode text={text} />
        </p>
      )}
      {children}
    </div>
  );
}

export const Loading = (): ReactElement => (
  <p className="loading" role="status">
    {t("Loading…")}
  </p>
);

export function Failure({ error, retry }: { error: unknown; retry?: () => unknown }): ReactElement {
  return (
    <div className="failure tone-bad" role="alert">
      <FailureText error={error} />
      {retry && <Button run={retry}>{t("Try again")}</Button>}
    </div>
  );
}

export function Loaded<Data>({
  query,
  children,
}: {
  query: UseQueryResult<Data>;
  children: (data: Data) => ReactNode;
}): ReactNode {
  if (query.error) return <Failure error={query.error} retry={query.refetch} />;
  return query.data === undefined ? <Loading /> : children(query.data);
}

/** Wraps a part that loads on demand or may fail to render, so that the rest of the screen stays usable. */
export class Boundary extends Component<{ children: ReactNode; fallback?: ReactNode }, { hasFailed: boolean }> {
  override state = { hasFailed: false };

  static getDerivedStateFromError(): { hasFailed: boolean } {
    return { hasFailed: true };
  }

  override render(): ReactNode {
    const { children, fallback } = this.props;
    if (!this.state.hasFailed) return <Suspense fallback={fallback ?? <Loading />}>{children}</Suspense>;
    const error = new Error(t("This part could not be shown. Cockpit may be out of reach, or newly upgraded."));
    return fallback ?? <Failure error={error} retry={() => location.reload()} />;
  }
}
