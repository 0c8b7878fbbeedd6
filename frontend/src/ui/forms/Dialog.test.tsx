import { fireEvent, screen, waitFor } from "@testing-library/react";
import { useState } from "react";
import { expect, test, vi } from "vitest";
import { api } from "@/api/client";
import { fakeApi, problem } from "@/testing/fakeApi";
import { renderInApp } from "@/testing/render";
import { ActionButton } from "./ActionButton";
import { Dialog } from "./Dialog";
import { TextField } from "./fields";

const createButton = () => screen.getByRole<HTMLButtonElement>("button", { name: "Create" });
const neverAnswers = () => new Promise(() => {});

function TokenForm({ initialName = "script" }: { initialName?: string }) {
  const [name, setName] = useState(initialName);
  const add = api.useMutation("post", "/api/v1/tokens");
  const submit = { label: "Create", busy: add.isPending, onSubmit: () => add.mutate({ body: { name } }) };
  return (
    <Dialog title="Token" onClose={() => {}} error={add.error} submit={submit}>
      <TextField name="name" label="Name" required value={name} onChange={setName} />
    </Dialog>
  );
}

async function renderWithSpy() {
  const onSubmit = vi.fn();
  const onClose = vi.fn();
  const { user } = await renderInApp(
    <Dialog title="Token" onClose={onClose} submit={{ label: "Create", onSubmit }}>
      <input aria-label="Name" />
    </Dialog>,
  );
  return { user, onSubmit, onClose };
}

test("two submissions before the request is seen to be pending send one request", async () => {
  fakeApi.on("POST /tokens", neverAnswers);
  const { user } = await renderInApp(<TokenForm />);
  fireEvent.click(createButton());
  fireEvent.click(createButton());
  await waitFor(() => expect(createButton().disabled).toBe(true));
  await user.type(screen.getByLabelText("Name"), "{Enter}");
  expect(fakeApi.requests("POST /tokens")).toHaveLength(1);
});

test("a double click acts once, even if the first action has already finished", async () => {
  const { user, onSubmit } = await renderWithSpy();
  await user.dblClick(createButton());
  expect(onSubmit).toHaveBeenCalledOnce();
});

test("a held Enter key acts once", async () => {
  const { user, onSubmit } = await renderWithSpy();
  await user.type(screen.getByLabelText("Name"), "{Enter>3/}");
  expect(onSubmit).toHaveBeenCalledOnce();
});

test("an action button acts once on a double click, and again on a later click", async () => {
  const onClick = vi.fn();
  const { user } = await renderInApp(<ActionButton onClick={onClick}>Create</ActionButton>);
  await user.dblClick(createButton());
  expect(onClick).toHaveBeenCalledOnce();
  await user.click(createButton());
  expect(onClick).toHaveBeenCalledTimes(2);
});

test("a click outside does not close a dialog that only shows something", async () => {
  const onClose = vi.fn();
  const { user } = await renderInApp(
    <Dialog title="Copy the token now" onClose={onClose}>
      secret
    </Dialog>,
  );
  await user.click(document.querySelector(".mantine-Modal-overlay"));
  expect(onClose).not.toHaveBeenCalled();
  await user.click(screen.getByRole("button", { name: "Close" }));
  expect(onClose).toHaveBeenCalledOnce();
});

test("an empty required field disables the button, which says why", async () => {
  const { user } = await renderInApp(<TokenForm initialName="" />);
  expect(screen.getByRole("button", { description: "Fill in “Name”." }).disabled).toBe(true);
  await user.type(screen.getByLabelText("Name"), "x");
  expect(createButton().disabled).toBe(false);
});

test("the API's errors stand at their field until it is edited, and its words for scripts are left out", async () => {
  const errors = [
    { path: ["name"], message: "That name is in use." },
    { path: ["role"], message: "Choose a role." },
  ];
  fakeApi.on("POST /tokens", problem(422, "name: in use", { hint: "The API is described at /docs.", errors }));
  const { user } = await renderInApp(<TokenForm />);
  await user.click(createButton());
  await screen.findByRole("textbox", { description: "That name is in use." });
  expect(screen.getByText("Choose a role.").closest("[role=alert]").textContent.trim()).toBe("Choose a role.");
  await user.type(screen.getByLabelText("Name"), "2");
  expect(screen.queryByText("That name is in use.")).toBeNull();
});

function RowWithDialog() {
  const [isShown, setShown] = useState(true);
  const hide = () => setShown(false);
  return (
    isShown && (
      <Dialog title="End session 7" onClose={hide} submit={{ label: "End", onSubmit: hide }}>
        <button type="button" onClick={hide}>
          The row goes
        </button>
      </Dialog>
    )
  );
}

test.each([
  ["The row goes", 1],
  ["Cancel", 0],
  ["End", 0],
])("only a dialog that vanishes by itself leaves a notification: %s", async (button, notificationCount) => {
  const { user } = await renderInApp(<RowWithDialog />);
  await user.click(screen.getByRole("button", { name: button }));
  expect(screen.queryAllByText(/has ended or changed\. Nothing was done\./)).toHaveLength(notificationCount);
});
