import { enterDemo, test } from "../support/browser";

const CHANGES = 200;

// From the moment that the patched server stamps on a process's new phase or index, to the frame that draws it.
// Server and browser share this machine's clock.
test("a phase change reaches the screen", async ({ page }) => {
  await enterDemo(page);
  await page.getByRole("listitem", { name: "Worker 1" }).first().waitFor();
  const delays = await page.evaluate(
    (wanted) =>
      new Promise<number[]>((resolve) => {
        const began = Date.now();
        const seen = new Set<string>();
        const found: number[] = [];
        new MutationObserver(() => {
          // An ANALYZE has no such stamp.
          for (const bar of document.querySelectorAll<SVGElement>("article[aria-label*='vacuum of' i] [data-bar]")) {
            const key = bar.dataset.bar ?? "";
            const changedAt = Date.parse(key.split(" ")[1]);
            if (seen.has(key) || !(changedAt > began)) continue;
            seen.add(key);
            requestAnimationFrame(() =>
              setTimeout(() => found.push(Date.now() - changedAt) === wanted && resolve(found)),
            );
          }
        }).observe(document.body, { childList: true, subtree: true });
      }),
    CHANGES,
  );
  delays.sort((a, b) => a - b);
  const at = (share: number) => delays[Math.ceil(share * delays.length) - 1];
  console.log(`${delays.length} changes: median ${at(0.5)} ms, p95 ${at(0.95)} ms, longest ${at(1)} ms`);
});
