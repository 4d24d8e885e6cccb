import type { Locator } from "playwright-core";

/** Whether it is wholly on the screen, and no scrolling box cuts it off. */
export const isInView = (locator: Locator) =>
  locator.evaluate(
    (element) =>
      new Promise<boolean>((resolve) => {
        new IntersectionObserver(([entry], observer) => {
          observer.disconnect();
          resolve(entry.intersectionRatio > 0.99);
        }).observe(element);
      }),
  );
