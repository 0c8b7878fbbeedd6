import react from "@vitejs/plugin-react";
import { defineConfig } from "vite";

const backend = { target: "http://127.0.0.1:8432", changeOrigin: false };

export default defineConfig({
  // Addresses follow the page's <base>, which the console sets to its sub-path.
  base: "./",
  plugins: [react()],
  resolve: { tsconfigPaths: true },
  server: { proxy: { "/api": backend, "/openapi.json": backend } },
  build: {
    outDir: "../backend/src/pgvac/ui",
    emptyOutDir: true,
    // The content security policy refuses fonts inlined as data.
    assetsInlineLimit: 0,
    chunkSizeWarningLimit: 2000,
    rolldownOptions: { input: ["index.html", "docs.html"] },
  },
});
