import { screen } from "@testing-library/react";
import { expect, test, vi } from "vitest";
import { renderInApp } from "@/testing/render";
import { Pager } from "./Pager";

test("a page past the last one says so, and leads to the last", async () => {
  const onChange = vi.fn();
  const { user } = await renderInApp(<Pager page={3} total={100} onChange={onChange} />);
  screen.getByText("The list has 100 rows on 2 pages.");
  await user.click(screen.getByRole("button", { name: "Go to the last page" }));
  expect(onChange).toHaveBeenCalledWith(2);
});

test("the last page has no next one", async () => {
  await renderInApp(<Pager page={3} total={101} onChange={() => {}} />);
  screen.getByText("Page 3 of 3");
  expect(screen.getByRole<HTMLButtonElement>("button", { name: "Next" }).disabled).toBe(true);
});
