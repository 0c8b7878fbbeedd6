import SwaggerUI from "swagger-ui-dist/swagger-ui-es-bundle.js";
import { BASE } from "@/lib/address";
import "swagger-ui-dist/swagger-ui.css";

SwaggerUI({
  url: `${BASE}/openapi.json`,
  dom_id: "#root",
  validatorUrl: null,
  // Lets "Try it out" use the session of whoever is signed in to the console.
  requestInterceptor: (request: { headers: Record<string, string> }) => {
    request.headers["X-Requested-With"] = "pgvac";
    return request;
  },
});
