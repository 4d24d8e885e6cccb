import type { InputReason } from "../../../contract/errors.ts";
import type { Wording } from "./wording.ts";

export const input: Record<InputReason, Wording> = {
  required: ["Fill this in.", "入力してください。"],
  too_short: ["Use at least {minimum} characters.", "{minimum} 文字以上で入力してください。"],
  too_long: ["Use at most {maximum} characters.", "{maximum} 文字以内で入力してください。"],
  too_few: ["Give at least {minimum}.", "{minimum} 件以上指定してください。"],
  too_many: ["Give at most {maximum}.", "{maximum} 件以内にしてください。"],
  below_minimum: ["Enter {minimum} or more.", "{minimum} 以上の数を入力してください。"],
  not_above: ["Enter more than {minimum}.", "{minimum} より大きい数を入力してください。"],
  above_maximum: ["Enter {maximum} or less.", "{maximum} 以下の数を入力してください。"],
  not_below: ["Enter less than {maximum}.", "{maximum} より小さい数を入力してください。"],
  not_a_number: ["Enter a number.", "数を入力してください。"],
  not_whole: ["Enter a whole number.", "整数を入力してください。"],
  not_a_choice: ["Choose one of these: {choices}.", "次の中から選んでください: {choices}"],
  not_a_url: [
    "Enter a whole address, such as https://example.com.",
    "https://example.com のような完全なアドレスを入力してください。",
  ],
  not_https: ["Enter an address that starts with https://.", "https:// で始まるアドレスを入力してください。"],
  not_a_path: ["Enter the whole path, starting with /.", "/ で始まる完全なパスを入力してください。"],
  not_an_identifier: [
    "Use up to 64 of A-Z, a-z, 0-9, _ and -, and start with a letter or a digit.",
    "半角の英数字、_、- を 64 文字以内で使い、英数字で始めてください。",
  ],
  bad_format: ["This is not written in a form that can be used here.", "この形式の値は使えません。"],
  too_large: ["This is over the limit of {limit}.", "上限の {limit} を超えています。"],
};
