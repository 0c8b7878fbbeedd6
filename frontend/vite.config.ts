import { fileURLToPath } from "node:url";
import react from "@vitejs/plugin-react";
import { defineConfig } from "vitest/config";

const backend = { target: "http://127.0.0.1:8432", changeOrigin: false };

export default defineConfig({
  // URLs are relative to the page's <base>, which the console sets to its sub-path.
  base: "./",
  plugins: [react()],
  // This repeats the `paths` of tsconfig.json, which do not reach the test files that it excludes.
  resolve: { alias: { "@": fileURLToPath(new URL("src", import.meta.url)) } },
  server: { proxy: { "/api": backend, "/openapi.json": backend } },
  build: {
    outDir: "../backend/src/pgvac/ui",
    emptyOutDir: true,
    // The content security policy refuses fonts inlined as data.
    assetsInlineLimit: 0,
    chunkSizeWarningLimit: 2000,
    rolldownOptions: { input: ["index.html", "docs.html"] },
  },
  test: {
    testTimeout: 60_000,
    projects: [
      { extends: true, test: { name: "functions", include: ["src/**/*.test.ts"] } },
      {
        extends: true,
        test: {
          name: "components",
          include: ["src/**/*.test.tsx"],
          environment: "jsdom",
          setupFiles: "src/testing/setup.ts",
        },
      },
    ],
  },
});
