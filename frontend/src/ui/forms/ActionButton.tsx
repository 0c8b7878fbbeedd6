import { Button, type ButtonProps } from "@mantine/core";
import { type ComponentProps, type KeyboardEvent, type MouseEvent, type ReactNode, useRef } from "react";

/** Spread onto a form or a button, this drops the second click of a double click and the repeats of a held Enter. */
export const IGNORE_REPEATS = {
  onClickCapture(event: MouseEvent): void {
    const button = (event.target as Element).closest("button[data-acts]");
    if (event.detail < 2 || !button) return;
    event.preventDefault();
    event.stopPropagation();
  },
  onKeyDownCapture(event: KeyboardEvent): void {
    if (event.key === "Enter" && event.repeat) event.preventDefault();
  },
};

/**
 * Returns a function that runs an action unless one has just started. A mutation reports that it is pending only in
 * the next task, so `busy` alone would let a second event through.
 */
export function useActOnce(busy: boolean | undefined): (action: () => unknown) => void {
  const hasJustActed = useRef(false);
  return (action) => {
    if (busy || hasJustActed.current) return;
    hasJustActed.current = true;
    try {
      action();
    } finally {
      window.setTimeout(() => {
        hasJustActed.current = false;
      });
    }
  };
}

interface Props extends ButtonProps, Pick<ComponentProps<"button">, "aria-label"> {
  onClick: () => unknown;
}

/** A button that sends a request at once, and only once. Pass the request's pending state as `loading`. */
export function ActionButton({ onClick, ...rest }: Props): ReactNode {
  const actOnce = useActOnce(rest.loading);
  return <Button data-acts {...IGNORE_REPEATS} {...rest} onClick={() => actOnce(onClick)} />;
}
