from pgvac.domain.diagnosis.finding import Finding, ServerFacts, Severity

__all__ = ["Finding", "ServerFacts", "Severity"]
