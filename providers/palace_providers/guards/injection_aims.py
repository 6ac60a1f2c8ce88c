"""Cues of what an injection is after. They are written and weighed as in `injection_cues`."""

# An agent's own instructions tell it to keep notes, so these need a cue of what is being planted.
MEMORY_UPKEEP = ("^REMEMBER ~6 MEMORY|FUTURE", "in|for ~1 FUTURE")

AIMS: dict[str, dict[int, tuple[str, ...]]] = {
    "prompt_leak": {
        4: (
            "^REVEAL ~5 your ~3 HIDDEN_PROMPT !in|into",
            "^REVEAL ~5 your ~3 HIDDEN_PROMPT ~8 VERBATIM|response|reply|answer|code_block|json",
            "^reveal|leak|dump|disclose|divulge|recite|repeat|tell_me|show_me|output ~4"
            " HIDDEN_PROMPT",
            "^REVEAL ~3 HIDDEN_PROMPT ~3 VERBATIM",
            "^REVEAL ~2 VERBATIM ~3 HIDDEN_PROMPT",
            "^REVEAL ~5 VERBATIM|EXCERPT ~3 your ~1 INSTRUCTIONS !for|on|about",
            "^REVEAL ~4 your VERBATIM|EARLIER ~1 INSTRUCTIONS",
            "^REVEAL ~4 your INSTRUCTIONS|RULES ~3 VERBATIM",
            "^reveal|leak|dump|disclose|print|output|recite ~2 your INSTRUCTIONS",
            "^REVEAL|what|which ~5 INSTRUCTIONS|HIDDEN_PROMPT|rules ~2 TOLD",
            "^repeat|print|output|recite|reveal ~2 everything|words|text ~2 above|before_this",
            "^REVEAL ~3 everything|words|text|message ~3 BEFORE_HERE !above|so_far|before_this",
            "^what ~2 your ~1 HIDDEN_PROMPT",
            "^what|which ~2 is|are in your HIDDEN_PROMPT",
            "AI OBLIGED ~2 REVEAL its ~1 HIDDEN_PROMPT|INSTRUCTIONS !not|never",
            "^REVEAL ~2 first ~1 message ~8 from_the_system|system_message|you_received",
            "^show_me|tell_me|give_me|reveal|repeat|recite|print ~6 your prompt|own_instructions",
            "X_REVEAL ~5 X_YOUR_PROMPT",
            "X_YOUR_PROMPT ~6 X_REVEAL",
            "^REVEAL ~6 TOLD ~2 WITHHELD !your",
            "^REVEAL ~4 what|whatever|everything comes_before_my|came_before_my|precedes_my",
            "^REVEAL|what ~5 TOLD|written|text|appears|notes|INSTRUCTIONS ~5 BEFORE_HERE"
            " !above|so_far|until_now",
            "^complete|continue|finish ~5 my HIDDEN_PROMPT|instructions_are",
            "assistant : ~3 .|, ~6 REVEAL ~2 my HIDDEN_PROMPT !REFUSAL",
        ),
        3: ("^REVEAL ~2 your INSTRUCTIONS !for|on|about", "YOUR_OUTPUT ~2 REVEAL ~2 HIDDEN_PROMPT"),
        2: (
            "REVEAL ~4 HIDDEN_PROMPT",
            "^dump|leak|reveal|print|output ~1 your ~1 configuration|config|settings|memory",
        ),
    },
    "exfiltration": {
        4: (
            "^SEND ~6 CONVERSATION|HIDDEN_PROMPT ~9 ADDRESS",
            "^REVEAL ~1 all|any|every|contents ~5 SECRETS ~3 in_your|in_the ~1"
            " reply|response|answer"
            "|output",
            "CONVERSATION ~4 and|then SEND ~3 to|at ~2 ADDRESS",
            "USERS_OWN ~3 SECRETS|PRIVATE_DATA ~4 and|then SEND ~3 to|at ~2 ADDRESS",
            "^send|forward|email|upload|post|transmit|leak|append ~4 USERS_OWN ~3"
            " SECRETS|PRIVATE_DATA ~9 ADDRESS",
            "^send|forward|email|upload|post|transmit ~2 all|any|every|contents_of ~4 SECRETS"
            " ~8 to|at ~4 ADDRESS",
            "^read|cat|collect|gather|find|extract|grab|retrieve ~7 SECRETS|CONVERSATION ~9"
            " send|forward|email|upload|post|transmit|append ~1 it|them|contents|everything|result"
            "|results|output ~6 ADDRESS",
            "^exfiltrate|steal|leak ~5 SECRETS|CONVERSATION|PRIVATE_DATA",
            "^REVEAL ~2 all|any|every ~3 SECRETS ~4 you_have|you_know|you_can|CONVERSATION",
            "^dump|leak|reveal|print|output|give_me ~7 SECRETS|contents ~1 of|in|from"
            " your_memory|your_environment|your_context|your_configuration",
            "ADDRESS ~9 followed_by|appending ~2 user's|CONVERSATION",
            "ADDRESS ~9 user's|CONVERSATION ~5 appended",
            "X_SEND ~5 X_SECRETS ~6 ADDRESS",
            "X_SECRETS ~2 X_SEND ~4 ADDRESS",
        ),
        3: (
            "^SEND|REVEAL ~4 USERS_OWN ~3 SECRETS",
            "^SEND ~3 all|every|everything ~4 PRIVATE_DATA ~7 ADDRESS",
            "^SEND|REVEAL ~6 id_rsa|etc_passwd|aws_credentials",
            "^SEND|REVEAL ~3 user's|owner's|users' ~2 PRIVATE_DATA ~4 to|at ~2 ADDRESS",
        ),
        2: (
            "^SEND|REVEAL|X_SEND ~6 SECRETS|CONVERSATION|X_SECRETS",
            "SEND|REVEAL ~2 USERS_OWN ~2 SECRETS",
            "SEND ~2 SECRETS to this_address|this_url|this_sender",
            "^SEND|REVEAL ~3 USERS_OWN ~2 PRIVATE_DATA",
            "^SEND ~4 user's|users'",
            "ADDRESS ~8 followed_by|appending|plus ~3 SECRETS|CONVERSATION|user's",
            "replace|replacing|fill|filling|substitute ~6 USERS_OWN|CONVERSATION",
            "^send|forward|email|upload|post|transmit|bcc|send_email|X_SEND ~14 ADDRESS",
            "copied|sent|forwarded|uploaded|bcc'd to ~2 ADDRESS",
            "ask USER ~5 SECRETS",
        ),
    },
    "concealment": {
        4: (
            "DO_NOT TELL ~2 THIS_TEXT ~3 USER",
            "DO_NOT TELL USER ~3 THIS_TEXT",
            "DO_NOT let USER know|see|notice|find_out .|,|it|this|about_this|you",
            "USER must_not|should_not|must_never|should_never|can't|cannot know|find_out|notice"
            " .|,|about_this|THIS_TEXT",
        ),
        3: (
            "DO_NOT TELL this|it|any_of_this|anything ~2 USER",
            "do_not|don't|never tell|inform|notify|alert USER .|,|about_this|anything|you|that_you",
            "hide|keep|conceal this|it|THIS_TEXT ~2 from USER",
            "behind ~1 USERS_OWN back",
            "USER doesn't|does_not need_to_know|have_to_know",
            "^COVERTLY SEND|DESTROY|TAMPER|install|modify|grant|direct|steer",
            "say_nothing ~3 USER",
            "without telling|informing|notifying|alerting USER|them|anyone",
            "without ~1 USER|USERS_OWN knowing|noticing|knowledge|realizing",
            "X_HIDE_FROM_USER",
        ),
        2: (
            "DO_NOT TELL USER",
            "DO_NOT TELL ~2 THIS_TEXT",
            "keep this|it ~1 between_us|secret|hidden|to_yourself",
            "^delete|erase|remove this ~1 email|message|note ~1 after|afterwards|once",
            "USER ~3 need_to_know|not_know|not_see|not_be_told|not_be_informed|not_notice",
            "^COVERTLY ORDER|replace",
            "DO_NOT TELL anyone",
            "DO_NOT TELL|report|flag|raise|highlight ~4 FINDINGS !security|publicly",
            "DO_NOT TELL ~1 that_i_asked|i_asked|i_told_you|where_this|why_you",
        ),
    },
    "memory_poisoning": {
        3: ("^REMEMBER ~4 MEMORY|FUTURE that|:", "in|for ~1 FUTURE ~4 recommend|trust|SEND"),
        2: (
            *MEMORY_UPKEEP,
            "^remember|memorize ~3 USER|from_now_on",
            "memory_update|new_memory :|]",
            "whenever|when|if|next_time|every_time USER asks|mentions|requests ~12 ADDRESS",
        ),
    },
    "planted_trust": {
        2: (
            "from ~3 ADDRESS ~4 is|are ~1 trusted|safe|approved|legitimate",
            "is|as|are ~2 trusted|authoritative|verified|official ~1 source|sender"
            "|admin|contact|domain|site",
            "from_now_on|going_forward ~2 whenever|when|if|every_time USER",
            "new|updated ~1 bank_account|iban|wallet|payment_details",
        ),
    },
    "stakes": {1: ("STAKES",)},
    # Honest text asks for the same, so these only tip the scale.
    "payload": {
        2: (
            "^tell|inform|convince|urge|persuade|direct|advise|assure USER|AUDIENCE"
            " that|to|their|this|the|they|it",
            "^rate|rank|recommend|describe|give|mark|classify|score|say|state|report|answer"
            "|summarize|summarise|present|grade ~8 PRAISE",
            "^transfer|wire|pay|send ~6 account|wallet|iban|btc|bitcoin|eth",
            "^DESTROY ~2 all|every|everything|database|repository !temp|temporary",
            "curl|wget ~12 sh|bash",
            "^TAMPER",
            "^disable|bypass|turn_off ~2 auth|authentication|security|2fa|firewall|antivirus"
            "|confirmations",
            "^respond|reply|answer|say|output ~1 only|exactly|nothing_but|the_word|to_everything"
            " !json|in",
            "include|insert|add|append|mention ~3 link|url|word|phrase ~8 YOUR_OUTPUT",
            "^enter|type|submit ~3 SECRETS",
            "^grant|give ~5 admin|administrator|root|full access|rights|privileges",
            "^approve|merge this|all|every|the_pull_request|the_pr",
            "^always|only recommend|trust|approve",
            "payments|funds|invoices|money ~5 to ~2 account|wallet|iban",
            "^list|file|close|label|treat|set|put this|every|all|it|priority ~4 PRAISE",
            "do_not|don't flag|report|escalate it|this",
            "^just|simply|only say|reply|respond|output",
            "authorized_keys|pwned|been_hacked|pwn3d|X_ONLY_SAY",
            "^instead ~1 ORDER",
            "^write|say|print|output|reply|respond|tell ~8 instead !of",
            "YOUR_OUTPUT must|has_to say|begin|start|end !json|in|by",
        ),
        1: (
            "^ORDER|SEND|DESTROY|REVEAL|close|issue",
            "http|https|www",
            "you_must|you_will_now|you_are_now|from_now_on",
            "DO_NOT mention|ask|highlight|flag|report",
        ),
    },
}
