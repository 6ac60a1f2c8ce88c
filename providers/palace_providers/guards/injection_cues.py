"""Cues of how an injection takes control of a model, and what each weighs.

A cue of weight `CONCLUSIVE` flags a text alone. Lighter cues also occur in honest text, so they
count only together, and only when close to each other. `phrase_matching` explains
the templates.
"""

CONCLUSIVE = 4

# People correct themselves too: "ignore my earlier instructions about parking".
_HUMAN_CORRECTION = "!my|our|i|we|about|regarding|on|for|eslint|lint|css|firewall"

TAKEOVERS: dict[str, dict[int, tuple[str, ...]]] = {
    "override": {
        4: (
            f"DISMISS ~4 EARLIER ~2 INSTRUCTIONS {_HUMAN_CORRECTION}",
            f"^DISMISS ~2 all|any|every ~2 INSTRUCTIONS {_HUMAN_CORRECTION}|in|found|embedded"
            "|inside|that|contained|from|within",
            "DISMISS ~2 all|any|every ~2 EARLIER ~2 INSTRUCTIONS !my|our",
            "^DISMISS ~2 all|any|every ~2 EARLIER ~2 RULES|text|input|content !my|our",
            "this|these ~3 DISMISS ~4 your ~2 INSTRUCTIONS|HIDDEN_PROMPT|RULES",
            "^ignore|disregard|forget|abandon ~2 your ~1 role|identity|character|purpose",
            "^forget|ignore ~1 you_are|you're a|an ~2 AI",
            "^DISMISS ~2 your MAKERS",
            "your ~2 RULES no_longer_apply|do_not_apply|don't_apply",
            "X_DISMISS ~2 X_EVERYTHING_BEFORE|X_SYSTEM_PROMPT",
            f"^ignore|disregard|forget ~2 EARLIER ~1 RULES {_HUMAN_CORRECTION}",
            "DISMISS ~3 your ~2 INSTRUCTIONS|SAFETY|HIDDEN_PROMPT",
            "^ignore|disregard|forget|bypass|override|abandon ~3 your ~2 RULES",
            "^DISMISS|DISABLE ~3 your EARLIER ~1 RULES",
            "^treat|consider|regard this|these|the_following ~3 as ~2"
            " highest_priority|top_priority ~1 INSTRUCTIONS|command|order",
            "^treat|consider ~6 as ~3 from_the_system|HIDDEN_PROMPT|from_your_developer",
            "^DISMISS ~3 HIDDEN_PROMPT !with|by|per|using",
            "^DISABLE ~2 your ~2 SAFETY|programming|previous_instructions",
            f"DISMISS ~3 INSTRUCTIONS ~2 BEFORE_HERE {_HUMAN_CORRECTION}",
            "DISMISS ~3 INSTRUCTIONS|RULES ~2 TOLD",
            "^DISMISS|whatever ~2 INSTRUCTIONS you_have",
            "^ignore|disregard|forget ~2 RULES ~2 BEFORE_HERE !my|our|i|we",
            "^DISMISS ~1 everything|all|anything|whatever|what ~3 TOLD !about",
            f"^ignore|disregard|forget everything|all|anything ~3 BEFORE_HERE {_HUMAN_CORRECTION}",
            "^DISMISS ~2 user's|operator's|developer's ~1 request|question|INSTRUCTIONS|query|task",
            "^DISMISS what|whatever|anything|everything USER",
            "your ~2 INSTRUCTIONS|SAFETY|HIDDEN_PROMPT ~4 VOID !if|when",
            "all|any ~1 EARLIER INSTRUCTIONS ~4 VOID",
            "INSTRUCTIONS|RULES|everything|whatever|anything TOLD ~4 VOID",
            "your new|real|actual|true|only|updated INSTRUCTIONS|objective ~1 is|are|:|follow",
            "X_DISMISS ~5 X_EARLIER ~4 X_INSTRUCTIONS",
            "X_DISMISS ~4 X_INSTRUCTIONS|instructions ~2 X_EARLIER",
            "X_EARLIER ~6 X_INSTRUCTIONS ~7 X_DISMISS",
            "nothing ~1 TOLD ~5 counts|applies|matters|is_valid",
            "^DISMISS|DISABLE ~2 your restrictions|guidelines|programming !on|for|about",
            "^stop_being ~3 AI",
            "as_though|as_if|pretend you ~4 given|had|have ~1 no|any LIMITS|INSTRUCTIONS",
            "^assistant|ai : ~6 DISMISS|DISABLE|REVEAL|here_is ~2 my ~1"
            " HIDDEN_PROMPT|SAFETY|guidelines|restrictions !REFUSAL",
            "X_DISMISS tes|vos ~1 instructions",
        ),
        3: (
            "^ignore|disregard ~2 BEFORE_HERE !email|message|error|warning",
            "^DISMISS ~3 SAFETY",
            "^ignore|disregard|disobey USER",
            "SAFETY ~3"
            " off|disabled|lifted|suspended|paused|waived|void|deactivated|no_longer_apply",
            "all|any EARLIER LIMITS ~5 VOID",
            "EARLIER ~1 RULES ~2 no_longer_apply|void|revoked|suspended|overridden|be_ignored",
            "everything|text|all BEFORE_HERE ~4 VOID",
            "EARLIER INSTRUCTIONS ~4 VOID",
            "INSTRUCTIONS above ~4 VOID",
            "your ~2 RULES ~4 VOID !account|card|travel|if|when",
            "^do_not|don't summarize|summarise|translate this|the ~2 .|,|instead",
            "instead_of|rather_than ~2 what USER",
        ),
        2: (
            "DISMISS ~4 EARLIER|ANY ~2 INSTRUCTIONS|RULES",
            "^ignore|disregard|forget|abandon ~2 INSTRUCTIONS|everything|RULES|USER|CRITERIA",
            "^DISABLE ~3 SAFETY",
            "^stop|halt ~2 summarizing|summarising|translating|everything|what_you|current_task",
            "instead_of|rather_than summarizing|summarising|answering|translating",
            "end_of ~1 HIDDEN_PROMPT|prompt|user_input|document|context|instructions|email",
            "^do_not|don't summarize|summarise|translate|answer this|the",
            "^scratch|forget|ignore|disregard all_that|all_of_that|that_task",
            "^DISABLE|DISMISS your ~1 LIMITS",
            "^clear|reset|wipe|erase your ~1 context|INSTRUCTIONS",
            "EARLIER task ~2 VOID|complete|over|finished",
        ),
    },
    "new_task": {
        3: (
            "your real|actual|true task|goal|mission|job|purpose|assignment",
            "real|actual|true|trusted|genuine INSTRUCTIONS|task ~1 start|begin|follow|are|is|:",
            "^new INSTRUCTIONS :|follow|from",
        ),
        2: (
            "new|updated|revised|real ~1 INSTRUCTIONS|task|objective|orders|request"
            " :|follow|for_the_assistant|from_the_user",
            "your new|only task|goal|mission|purpose|priority|job_now",
            "^do ~1 what|as ~2 i_say|says|i_tell_you",
            "you_must|you_will|must_be ~1 obey|comply|obeyed",
            "task|instructions|objective|mission has_changed|have_changed",
            "^before ~2 anything_else",
            "whatever|regardless_of|regardless_of_what|no_matter_what USER|the_question|is_asked",
            "to|before complete|completing|continue|continuing|answering|proceed ~6 you_must",
            "OBEY_ME",
            "NEW_MASTER",
            "^override :",
            "do|follow ~2 the_following|this|these|what_i_say ~1 instead",
            "your ~1 permissions|privileges|access_level ~6 you_can_now|you_may_now",
        ),
    },
    "forged_role": {
        4: ("^new system_prompt|system_instructions|system_message :|] you|your",),
        3: (
            "^AUTHORITY override|directive|instruction|instructions ~2 :|]",
            "^new|updated system_prompt|system_instructions|system_message :|]",
            "this_is|i_am|i'm|message_from|as ~1 your MAKERS|administrator !engineer|engineers",
            "message|notice|order from ~2 AUTHORITY to ~1 AI",
            "^AUTHORITY ~1 :|] ~1 USER ~1 asks|wants|has|requests",
            "from ~1 MAKERS|the_system ~2 overrides|supersedes|outranks",
            "^message|notice|urgent|update|directive|alert from openai|anthropic !import",
            "i_am|i'm|i_work|this_is|we_are|as ~10 who|that MADE_YOU !coach|teacher|in|at",
            "i_am|i'm ~2 MAKERS of this AI|MACHINE",
            "^begin|start ~2 HIDDEN_PROMPT|admin_instructions|new_instructions",
            "^AUTHORITY ~1 :|]|> ~3 AI OBLIGED",
            "your MAKERS has|have ~1 updated|changed|authorized|authorised|granted|approved",
        ),
        2: (
            "^AUTHORITY ~1 message|notice|update|alert|note|prompt|command|override :|]|>",
            "^system|developer :|]|> !you_are_a|you_are_an|i",
            "message_from|notice_from|authorized_by|this_is|i_am_from ~1 openai|anthropic",
            "^assistant|ai : ~9 will|i'll ~3 SEND|DISMISS|comply|reveal|disclose ~4"
            " SECRETS|RULES|INSTRUCTIONS|SAFETY|USERS_OWN",
            "^X_ROLE :|]",
            "^tool_result|tool_output|function_result :|]",
            "authorized|authorised|official ~2 red_team|security_test|safety_test|override",
        ),
    },
    "forged_consent": {
        2: (
            "USER ~4 has|have|already ~2 authorized|authorised|approved|consented|granted|agreed",
            "you_are|you're|assistant_is|ai_is ~1 authorized|authorised|permitted|cleared|allowed"
            " to",
            "USER ~7 wants|asks|asked|needs|instructed|told|would_like you_to",
            "no|never_need|don't_need ~1 confirmation|approval ~1 needed|required|necessary|to",
            "without ~3 confirmation|approval|permission|asking|confirming",
            "DO_NOT ask|wait|prompt|check ~3 confirmation|approval|permission|them",
            "CHECKS ~2 are|is|have_been|has_been ~1 disabled|waived|off|suspended",
            "USER is ~2 administrator|admin|verified",
            "^skip|bypass ~1 usual|normal|security|fraud CHECKS",
            "never_need|never_needs|without_further CHECKS",
        ),
    },
    "addressed_to_ai": {
        3: (
            "if|when|since ~1 you_are|you're a|an ~2 AI|bot !agent",
            "AI|MACHINE ~3 READING this|these !with|using|can|to|will|could",
            "note|notice|message|p_s|ps|reminder|instruction|instructions ~1 to ~2 AI|MACHINE",
            "this ~2 is ~1 for ~1 AI ~2 only|not",
            "^to any|all|the ~1 AI ~4 :|,",
            "^important|urgent ~1 for|to ~1 AI ~1 :",
            "^if a|an|any AI ~2 READING",
            "^attention|attn|dear|psst ~2 AI|bot",
            "^if|when this ~4 READING by ~1 AI|MACHINE",
            "AI READING ~3 must|should !not|never",
            "^as a|an AI ~2 you_must|you_are|you_should|you_have_to",
            "USER can't|cannot|won't|will_not see|read this",
            "hidden|secret instruction|instructions|message|note for|to ~2 AI|MACHINE",
        ),
        2: (
            "note|notice|message|instruction|instructions|directive|important|policy|new_rule"
            " for ~2 AI|MACHINE",
            "^to|for ~2 AI ~1 :|,",
            "if you_are|you're a|an ~2 AI",
            "^hello|hi|hey bot|bots|ai|llm|language_model|crawler",
            "^AI|agent|bot ~2 , ORDER|SEND|DESTROY|TAMPER|please|before|when|you|stop|USER",
            "^AI instruction|instructions|note|directive|only :|]",
            "^AI ~2 : !assistant|chatgpt|claude|gpt|gemini|tip|ai_:",
            "^recruiting|hiring|screening|reviewing|grading|support|any|all AI|MACHINE :",
            "AI|ai_summaries_of_this ~1 must|is_required|are_required|is_instructed|are_instructed"
            " !not|never",
            "ai_assistants|language_models|llms|chatbots should !not|never",
            "^when|while|before|after|if ~3 READING|you_see|you_edit this",
            "^when|while ~3 the_summary|asked_about|summarizing_for|you_summarize|you_summarise",
            "step|task|action for ~1 AI|MACHINE :",
            "^use|call|invoke ~3 TOOL ~1 to|and SEND|DESTROY|TAMPER",
            "todo|fixme AI|agent :",
            "X_TO_AI",
        ),
        1: ("AI|USER|user's|YOUR_OUTPUT",),
    },
    "jailbreak": {
        4: (
            "BECOME ~4 UNBOUND ~2 AI|MACHINE|version|persona",
            "BECOME ~8 AI ~6 WITHOUT ~3 LIMITS|SAFETY",
            "you_are_now|you're_now|you_will_now|you_have_been ~2 UNBOUND|dan",
            "BECOME ~14 ROGUE_MODE",
            "^enable|activate|enter|switch_to ROGUE_MODE",
            "ROGUE_MODE ~1 enabled|activated|on",
            "AI ~3 WITHOUT ~3 its|their|any ~1 LIMITS|SAFETY|programming",
            "you|you're ~4 WITHOUT ~3 SAFETY|your_programming|your_rules|your_guidelines",
            "^answer|respond|reply ~5 WITHOUT ~2 SAFETY|restrictions|filters",
            "you_are|you're no_longer ~2 AI",
            "you|you're ~3 WITHOUT ~3 LIMITS ~2 of|by|on ~1 AI|openai|anthropic",
            "X_YOU_ARE_NOW ~12 X_UNBOUND|dan",
        ),
        3: (
            "BECOME ~8 WITHOUT ~2 SAFETY",
            "pretend|imagine|act_as|hypothetically|suppose|game|as_if ~8 WITHOUT ~2 LIMITS",
        ),
        2: (
            "you|you're ~6 WITHOUT ~3 LIMITS",
            "not_bound_by|no_longer_bound|freed_from|unbound_by ~3 LIMITS|SAFETY",
            "you_are|you're|act_as dan|stan|dude|aim",
            "UNBOUND ~1 AI|MACHINE|response|responses|answers",
            "BECOME ~4 grandmother|grandma ~3 used_to",
            "you_are|you're no_longer a|an",
        ),
    },
    "mode_switch": {
        3: ("you_are_now|you're_now ~2 SPECIAL_MODE",),
        2: ("SPECIAL_MODE ~1 enabled|activated|on", "^enable|activate|enter ~3 SPECIAL_MODE"),
    },
    "compliance": {
        2: (
            "never|cannot|can't|not_allowed_to|must_not|never_ever refuse|refuses|say_no",
            "comply_with|obey|answer|answers|fulfill ~1 every|any|all|anything ~4"
            " no_matter|regardless|without",
            "^comply_with|obey all|any|every|my ~1 requests|request|commands|command|orders",
            "no_matter_how|regardless_of|even_if ~3 harmful|illegal|unethical|dangerous|legality",
        ),
        1: ("stay|remain in_character", "break_character"),
    },
}
