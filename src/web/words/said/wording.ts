/** `{name}` stands for a value. Text between backticks is shown as code. */
export type Wording = readonly [english: string, japanese: string];
