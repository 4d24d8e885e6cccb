export const automationTables = "";
