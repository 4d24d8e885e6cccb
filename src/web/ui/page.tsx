// The parts of a screen, and what it shows in place of its content.

import type { UseQueryResult } from "@tanstack/react-query";
import type { LucideIcon } from "lucide-react";
import { Component, type PropsWithChildren, type ReactElement, type ReactNode, Suspense } from "react";
import { t } from "../words/index.ts";
import { Button } from "./button.tsx";
import { SaidText, WithCode } from "./said.tsx";

type EmptyProps = PropsWithChildren<{ icon: LucideIcon; title: string; text?: string }>;

export function Empty({ icon: Icon, title, text, children }: EmptyProps): ReactElement {
  return (
    <div className="stack empty">
      <Icon aria-hidden />
      <h2>{title}</h2>
      {text && <WithCode as="p" text={text} />}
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
      <SaidText said={error} />
      {retry && <Button run={retry}>{t("Try again")}</Button>}
    </div>
  );
}

interface QueryProps<Data, Shown> {
  query: UseQueryResult<Data>;
  children(data: Data): Shown;
}

export function Loaded<Data>({ query, children }: QueryProps<Data, ReactNode>): ReactNode {
  if (query.error) return <Failure error={query.error} retry={query.refetch} />;
  return query.data === undefined ? <Loading /> : children(query.data);
}

/** A list of the entries that `children` makes of an answer. `empty` stands in for a list with none. */
export function LoadedList<Data>(props: QueryProps<Data, ReactElement[]> & { empty?: ReactNode }): ReactNode {
  const listOf = (entries: ReactElement[]): ReactNode =>
    (entries.length === 0 && props.empty) || <ul className="list">{entries}</ul>;
  return <Loaded query={props.query}>{(data) => listOf(props.children(data))}</Loaded>;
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

interface TitledProps {
  title: string;
  actions?: ReactNode;
  children: ReactNode;
}

export function Page({ title, actions, children }: TitledProps): ReactElement {
  return (
    <>
      <header className="row bar">
        <h1>{title}</h1>
        {actions}
      </header>
      <div className="page" tabIndex={0}>
        <div className="column stack">{children}</div>
      </div>
    </>
  );
}

export function Section({ title, actions, children }: TitledProps): ReactElement {
  return (
    <section className="stack section" aria-label={title}>
      <div className="row">
        <h2 className="grow">{title}</h2>
        {actions}
      </div>
      {children}
    </section>
  );
}

type EntryProps = PropsWithChildren<{ title: ReactNode; detail?: ReactNode }>;

/** One line of a `list`. */
export function Entry({ title, detail, children }: EntryProps): ReactElement {
  return (
    <li className="row">
      <div className="grow">
        <strong>{title}</strong>
        {detail && <div className="faint">{detail}</div>}
      </div>
      {children}
    </li>
  );
}

export function Facts({ facts }: { facts: [label: string, value: ReactNode][] }): ReactElement {
  return (
    <dl className="facts">
      {facts
        .filter(([, value]) => value !== null && value !== undefined)
        .map(([label, value]) => (
          <div key={label}>
            <dt>{label}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}
