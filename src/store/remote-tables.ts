export const remoteTables = "";
