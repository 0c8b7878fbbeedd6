import { screen, waitFor, within } from "@testing-library/react";
import { expect } from "vitest";

export const dialogButton = (name: string): HTMLButtonElement =>
  within(screen.getByRole("dialog")).getByRole("button", { name });

export async function enabledButton(name: string): Promise<HTMLButtonElement> {
  await waitFor(() => expect(dialogButton(name).disabled).toBe(false));
  return dialogButton(name);
}

/** Waits until the dialog's submit button is disabled, with this reason beside it. */
export async function expectDisabledBecause(reason: string): Promise<void> {
  const button = await screen.findByRole<HTMLButtonElement>("button", { description: reason });
  expect(button.disabled).toBe(true);
}

/** An answer for the fake API that the test releases when it chooses. */
export function heldAnswer(): { answer: () => Promise<unknown>; release: (body: unknown) => void } {
  let release = (_body: unknown): void => {};
  const promise = new Promise((resolve) => {
    release = resolve;
  });
  return { answer: () => promise, release };
}
