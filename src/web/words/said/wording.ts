/** `{name}` stands for a value. Text between backticks is shown as code. */
export type Wording = readonly [english: string, japanese: string];

/** The Japanese alone, where the command line's English suits the app too. */
export type Rewording = Wording | string;
