import { type CSSVariablesResolver, createTheme, Modal, Tooltip } from "@mantine/core";

export const theme = createTheme({
  fontFamily: "'Inter Variable', system-ui, sans-serif",
  fontFamilyMonospace: "'JetBrains Mono Variable', ui-monospace, monospace",
  fontSizes: { xs: "0.75rem", sm: "0.84375rem", md: "0.90625rem", lg: "1rem", xl: "1.125rem" },
  headings: { fontWeight: "600", sizes: { h1: { fontSize: "1.375rem" }, h2: { fontSize: "0.90625rem" } } },
  primaryColor: "brand",
  primaryShade: 6,
  colors: {
    brand: [
      "#eff6ff",
      "#dbeafe",
      "#bfdbfe",
      "#93c5fd",
      "#7cb0fb",
      "#3b82f6",
      "#2563eb",
      "#1d4ed8",
      "#1e40af",
      "#1e3a8a",
    ],
    dark: [
      "#e2e6ee",
      "#b9c0cd",
      "#9aa3b5",
      "#6b7486",
      "#343b4a",
      "#2a303d",
      "#202530",
      "#181c25",
      "#11141b",
      "#0c0e13",
    ],
  },
  defaultRadius: "md",
  respectReducedMotion: true,
  cursorType: "pointer",
  components: {
    Tooltip: Tooltip.extend({
      defaultProps: { multiline: true, maw: 300, events: { hover: true, focus: true, touch: true } },
    }),
    Modal: Modal.extend({ styles: { title: { fontWeight: 600, fontSize: "1rem", overflowWrap: "anywhere" } } }),
  },
});

export const variables: CSSVariablesResolver = () => ({
  variables: {},
  light: {
    "--page": "#f6f7f9",
    "--surface": "#ffffff",
    "--line": "#e4e7ec",
    "--tint": "22%",
    "--good": "#0a6b4b",
    "--caution": "#9a4a07",
    "--trouble": "#b91c1c",
    "--mantine-color-text": "#171c26",
    "--mantine-color-dimmed": "#586174",
    "--mantine-color-placeholder": "#6b7486",
    "--mantine-color-anchor": "#1d4ed8",
    "--mantine-color-error": "#b91c1c",
  },
  dark: {
    "--page": "#11141b",
    "--surface": "#181c25",
    "--line": "#2a303d",
    "--tint": "42%",
    "--good": "#4ed6a1",
    "--caution": "#f3b24c",
    "--trouble": "#fb8b8b",
    "--mantine-color-placeholder": "#8d96a8",
    "--mantine-color-error": "#fb8b8b",
  },
});
