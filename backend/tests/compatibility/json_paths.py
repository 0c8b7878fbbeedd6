"""Lists what a JSON Schema allows, by the path to each value. Class names play no part, since no user sees them."""

REQUIRED = " is required"


def json_paths(path, schema, definitions, is_input, enclosing=()):
    """Yields lines such as `items[].table.name string`. For input, it also says which fields are required."""

    def below(step, inner, enclosing=enclosing):
        return json_paths(path + step, inner, definitions, is_input, enclosing)

    def resolved(inner):
        return definitions[inner["$ref"].rpartition("/")[2]] if "$ref" in inner else inner

    if reference := schema.get("$ref"):
        if reference in enclosing:
            yield f"{path} recursive"
        else:
            yield from below("", resolved(schema), (*enclosing, reference))
    elif choices := schema.get("anyOf") or schema.get("oneOf"):
        for choice in choices:
            fields = resolved(choice).get("properties", {})
            yield from below("".join(f"<{field['const']}>" for field in fields.values() if "const" in field), choice)
    elif values := schema.get("enum") or ("const" in schema and [schema["const"]]):
        yield from (f"{path} {value!r}" for value in values)
    else:
        yield f"{path} {schema.get('format') or schema.get('type', 'any')}"
        for place, item in enumerate(schema.get("prefixItems", ())):
            yield from below(f"[{place}]", item)
        for keyword, step in (("items", "[]"), ("additionalProperties", "{}"), ("propertyNames", "{key}")):
            if isinstance(schema.get(keyword), dict):
                yield from below(step, schema[keyword])
        for name, field in schema.get("properties", {}).items():
            yield from below(f".{name}", field)
        if is_input:
            yield from (f"{path}.{name}{REQUIRED}" for name in schema.get("required", ()))


def incompatibilities(released, current):
    """What the release had and is gone, and what is now required inside something that the release had."""

    def had_parent(line):
        return f"{line.removesuffix(REQUIRED).rpartition('.')[0]} object" in released

    gone = {line for line in released - current if not line.endswith(REQUIRED)}
    return gone | {line for line in current - released if line.endswith(REQUIRED) and had_parent(line)}
