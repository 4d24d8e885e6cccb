// What stands around the text box of a folder: a button to browse, and the recent folders.

import { FolderOpen } from "lucide-react";
import { lazy, type ReactElement, type ReactNode, useRef, useState } from "react";
import { t } from "../words/index.ts";
import { Button, NameButton } from "./button.tsx";
import { Boundary } from "./page.tsx";

const FolderBrowser = lazy(() => import("./folder-browser.tsx"));

const RECENT_SHOWN = 5;

/** A folder's own name, with its parent's if another has the same. */
function shortName(path: string, all: string[]): string {
  const ending = (one: string, count: number): string => one.split("/").slice(-count).join("/") || one;
  return ending(path, all.some((other) => other !== path && ending(other, 1) === ending(path, 1)) ? 2 : 1);
}

interface Props {
  value: string;
  /** One folder to a line, so a chosen one is added. */
  holdsMany: boolean;
  recent?: string[];
  onChange(value: string): void;
  children: ReactNode;
}

export function FolderBox({ value, holdsMany, recent = [], onChange, children }: Props): ReactElement {
  const [isBrowsing, setBrowsing] = useState(false);
  const toggle = useRef<HTMLButtonElement>(null);
  const shown = recent.slice(0, RECENT_SHOWN);
  const lines = value.split("\n").filter((line) => line.trim() !== "");
  function choose(path: string): void {
    onChange(holdsMany ? [...new Set([...lines, path])].join("\n") : path);
    if (isBrowsing) toggle.current?.focus();
    setBrowsing(false);
  }
  return (
    <>
      <div className="row folder-box">
        {children}
        <Button
          ref={toggle}
          icon={FolderOpen}
          label={t("Browse")}
          aria-expanded={isBrowsing}
          onClick={() => setBrowsing(!isBrowsing)}
        />
      </div>
      {isBrowsing && (
        <Boundary>
          <FolderBrowser start={lines.at(-1)?.trim() ?? ""} onChoose={choose} />
        </Boundary>
      )}
      {!isBrowsing && shown.length > 0 && (
        <div className="row wrap">
          {shown.map((path) => (
            <NameButton
              key={path}
              className="chip"
              title={path}
              aria-pressed={lines.includes(path)}
              onClick={() => choose(path)}
              text={shortName(path, shown)}
            />
          ))}
        </div>
      )}
    </>
  );
}
