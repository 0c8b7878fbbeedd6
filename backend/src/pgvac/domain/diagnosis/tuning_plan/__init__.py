"""Makes one tuning plan for a server: it sets vacuum's demand against its capacity, and finds what to change.

The modules are best read in this order:

    plan             what a plan consists of
    facts            what it is made from
    symptoms         what it takes from the diagnosis
    workload         how fast a table's rows die, and whether they die in batches
    groups           which tables belong to one partition set, or are one table of every tenant schema
    capacity         the cost budget, the workers and autovacuum_naptime
    run_costs        what a table's vacuums have cost, apart from the budget that they ran under
    model            how tables that share that capacity settle: their waits, durations and dead rows
    server_model     that model, filled with a server's measured tables
    table_steps      the reloptions to change
    server_steps     the server settings to change
    figures          what a choice of steps promises
    limits           which limit to name
    planner          the entry point, `draft_plan`
    findings         the findings that lead to it
    export           the steps as a script
    applications     a previewed or applied plan, and its predicted figures against the actual ones

Every function is pure.
"""
