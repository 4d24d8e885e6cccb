import { type ReactElement, type ReactNode, useEffect, useRef, useState } from "react";

const NEAR = "1500px 0px";

interface Props {
  /** In pixels, until it has been drawn once. */
  guessedHeight: number;
  /** It is drawn at once, as the panel opens on it. */
  isFirst: boolean;
  children(): ReactNode;
}

/** A part of a long view in the panel. Far from sight it is an empty box, so the page stays small whatever it shows. */
export function WhenNear({ guessedHeight, isFirst, children }: Props): ReactElement {
  const box = useRef<HTMLDivElement>(null);
  const [emptyHeight, setEmptyHeight] = useState(isFirst ? null : guessedHeight);
  useEffect(() => {
    const element = box.current as HTMLDivElement;
    const observer = new IntersectionObserver(
      (entries) => {
        const { isIntersecting, boundingClientRect } = entries.at(-1) as IntersectionObserverEntry;
        if (isIntersecting) setEmptyHeight(null);
        else if (!element.contains(document.activeElement)) setEmptyHeight(boundingClientRect.height);
      },
      { root: element.closest("[role=tabpanel]"), rootMargin: NEAR },
    );
    observer.observe(element);
    return () => observer.disconnect();
  }, []);
  return (
    <div ref={box} className="when-near" style={{ height: emptyHeight ?? undefined }}>
      {emptyHeight === null && children()}
    </div>
  );
}

export const inGroupsOf = <Item,>(size: number, items: Item[]): Item[][] =>
  Array.from({ length: Math.ceil(items.length / size) }, (_none, index) =>
    items.slice(index * size, (index + 1) * size),
  );
