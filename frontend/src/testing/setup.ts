/** Runs before each `*.test.tsx` file. It supplies the parts of a browser that jsdom lacks. */
import { notifications } from "@mantine/notifications";
import { act, cleanup, configure } from "@testing-library/react";
import { afterEach, beforeEach, vi } from "vitest";

class RequestRelativeToPage extends Request {
  constructor(input: RequestInfo | URL, init?: RequestInit) {
    super(typeof input === "string" ? new URL(input, document.baseURI) : input, init);
  }
}

class IdleResizeObserver {
  observe(): void {}
  unobserve(): void {}
  disconnect(): void {}
}

vi.stubGlobal("Request", RequestRelativeToPage);
vi.stubGlobal("ResizeObserver", IdleResizeObserver);
vi.stubGlobal("scrollTo", () => {});
vi.stubGlobal("matchMedia", (media: string) => Object.assign(new EventTarget(), { media, matches: false }));
Element.prototype.scrollIntoView = () => {};
configure({ asyncUtilTimeout: 20_000 });

// The API client reads the global Request when it is imported, so it is imported after the stubs.
const { queryClient } = await import("@/api/client");
const { fakeApi } = await import("./fakeApi");

beforeEach(() => {
  fakeApi.reset();
  vi.stubGlobal("fetch", fakeApi.fetch);
});

afterEach(async () => {
  // A dialog that is removed while open shows a notification, which is cleared below.
  await act(async () => cleanup());
  queryClient.clear();
  notifications.clean();
});
