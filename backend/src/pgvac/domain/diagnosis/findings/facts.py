from pgvac.domain.diagnosis.finding import Finding, Severity

__all__ = ["Finding", "Severity"]
