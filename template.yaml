AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: Panqian, a morning briefing to WeChat and market tools over MCP.

# The table, the bus and the secrets are named after the stack. That is how the functions, and
# `panqian --stack NAME`, find them. The partition names in the roles are the families
# in each subject's records.rs. IAM judges a transaction by each of its actions.

Parameters:
  AlarmEmail:
    Type: String
    Description: Where alarms go. It is the one route that does not depend on a push channel.
    AllowedPattern: '[^@\s]+@[^@\s]+'
  LogRetentionDays:
    Type: Number
    Default: 30
    AllowedValues: [7, 14, 30, 90, 365]
  RequestsPerSecond:
    Type: Number
    Description: The most that the endpoint takes, which bounds what a stranger can add to the bill.
    Default: 30
    MinValue: 5

Globals:
  Function:
    Runtime: provided.al2023
    Handler: bootstrap
    Architectures: [x86_64]
    MemorySize: 512
    Environment:
      Variables:
        PANQIAN_STACK: !Ref AWS::StackName

Resources:
  # What users stored outlives the stack, and so do the keys that open it.
  Table:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      TableName: !Ref AWS::StackName
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions:
        - {AttributeName: pk, AttributeType: S}
        - {AttributeName: sk, AttributeType: S}
      KeySchema:
        - {AttributeName: pk, KeyType: HASH}
        - {AttributeName: sk, KeyType: RANGE}
      TimeToLiveSpecification: {AttributeName: expires_at, Enabled: true}
      PointInTimeRecoverySpecification: {PointInTimeRecoveryEnabled: true}

  # A change to a secret's generator or string replaces its value. Leave them as they are.
  TokenKey:
    Type: AWS::SecretsManager::Secret
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      Name: !Sub ${AWS::StackName}/token-key
      Description: Hashes agent tokens and linked ids. Changing it voids them all.
      GenerateSecretString: {PasswordLength: 64, ExcludePunctuation: true}

  ChannelKey:
    Type: AWS::SecretsManager::Secret
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      Name: !Sub ${AWS::StackName}/channel-key
      Description: Encrypts push addresses. Changing it voids them all.
      GenerateSecretString: {PasswordLength: 64, ExcludePunctuation: true}

  OutsideTokens:
    Type: AWS::SecretsManager::Secret
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      Name: !Sub ${AWS::StackName}/outside
      Description: A JSON object of the owner's tokens for other services.
      SecretString: "{}"

  Bus:
    Type: AWS::Events::EventBus
    Properties:
      Name: !Ref AWS::StackName

  Failures:
    Type: AWS::SQS::Queue
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      MessageRetentionPeriod: 1209600
      SqsManagedSseEnabled: true

  # The stage is $default, since a named one would put itself in front of every path.
  HttpApi:
    Type: AWS::Serverless::HttpApi
    Properties:
      DefaultRouteSettings: {ThrottlingRateLimit: !Ref RequestsPerSecond, ThrottlingBurstLimit: !Ref RequestsPerSecond}

  McpFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: rust-cargolambda, BuildProperties: {Binary: panqian-mcp}}
    Properties:
      CodeUri: functions
      Timeout: 28 # The gateway gives up at 30.
      LoggingConfig: {LogGroup: !Ref McpLogs}
      # It faces the internet, so it can write no link, and cannot change who the owner is.
      # It writes a token when the console revokes one.
      Policies:
        - Statement:
            - Effect: Allow
              Action: [dynamodb:GetItem, dynamodb:BatchGetItem, dynamodb:Query]
              Resource: !GetAtt Table.Arn
              Condition:
                ForAllValues:StringLike:
                  dynamodb:LeadingKeys:
                    [install, token, link, profile, knowledge, calendar, directory, console, reconcile, switch,
                     ledger, portfolio, "entries#*", "report#*", "snapshot#*", "session#*", "guest#*", "call#*", "rate#*",
                     "market#*", "delivery#*", "audit#*", "pace#*", "pushed#*", "order*", "backtest*", resend]
            - Effect: Allow
              Action: dynamodb:PutItem
              Resource: !GetAtt Table.Arn
              Condition:
                ForAllValues:StringLike:
                  dynamodb:LeadingKeys:
                    [token, profile, switch, ledger, portfolio, "entries#*", "report#*", "snapshot#*", "session#*",
                     "guest#*", "call#*", "market#*", "delivery#*", "audit#*", "pace#*", "pushed#*", "order*",
                     "backtest#*", backtest-queue, resend]
            - Effect: Allow
              Action: dynamodb:DeleteItem
              Resource: !GetAtt Table.Arn
              Condition:
                ForAllValues:StringLike:
                  dynamodb:LeadingKeys: [switch, order-due, upkeep]
            - Effect: Allow
              Action: dynamodb:ConditionCheckItem
              Resource: !GetAtt Table.Arn
              Condition:
                ForAllValues:StringLike:
                  dynamodb:LeadingKeys: [switch, "delivery#*", "order*"]
            - Effect: Allow
              Action: dynamodb:UpdateItem
              Resource: !GetAtt Table.Arn
              Condition:
                ForAllValues:StringLike:
                  dynamodb:LeadingKeys: ["rate#*"]
            - Effect: Allow
              Action: secretsmanager:GetSecretValue
              Resource: [!Ref TokenKey, !Ref ChannelKey, !Ref OutsideTokens]
            - {Effect: Allow, Action: events:PutEvents, Resource: !GetAtt Bus.Arn}
      Events:
        Everything: {Type: HttpApi, Properties: {ApiId: !Ref HttpApi}}

  PushFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: rust-cargolambda, BuildProperties: {Binary: panqian-push}}
    Properties:
      CodeUri: functions
      Timeout: 150 # Less than a delivery's lease, so that a holder whose lease is over is dead.
      LoggingConfig: {LogGroup: !Ref PushLogs}
      Policies:
        - Statement:
            - Effect: Allow
              Action: [dynamodb:GetItem, dynamodb:Query]
              Resource: !GetAtt Table.Arn
              Condition:
                ForAllValues:StringLike:
                  dynamodb:LeadingKeys:
                    [install, profile, calendar, directory, upkeep, alerts, console, switch, ledger, portfolio,
                     "entries#*", "report#*", "snapshot#*", "market#*", "delivery#*", "audit#*", "pace#*",
                     "pushed#*", "order*", resend]
            - Effect: Allow
              Action: dynamodb:PutItem
              Resource: !GetAtt Table.Arn
              Condition:
                ForAllValues:StringLike:
                  dynamodb:LeadingKeys:
                    [upkeep, alerts, profile, portfolio, "report#*", "snapshot#*", "market#*", "delivery#*",
                     "audit#*", "pace#*", "pushed#*", "order*"]
            - Effect: Allow
              Action: dynamodb:DeleteItem
              Resource: !GetAtt Table.Arn
              Condition:
                ForAllValues:StringLike:
                  dynamodb:LeadingKeys: [order-due, upkeep]
            - Effect: Allow
              Action: dynamodb:ConditionCheckItem
              Resource: !GetAtt Table.Arn
              Condition:
                ForAllValues:StringLike:
                  dynamodb:LeadingKeys: [switch, "delivery#*", "order*"]
            - Effect: Allow
              Action: secretsmanager:GetSecretValue
              Resource: [!Ref ChannelKey, !Ref OutsideTokens]
            - {Effect: Allow, Action: events:PutEvents, Resource: !GetAtt Bus.Arn}
      EventInvokeConfig:
        MaximumRetryAttempts: 1
        MaximumEventAgeInSeconds: 900
        DestinationConfig: {OnFailure: {Type: SQS, Destination: !GetAtt Failures.Arn}}
      Events:
        # Every day, for the heartbeat. The handler knows the exchange's calendar.
        Tick:
          Type: ScheduleV2
          Properties:
            Name: !Sub ${AWS::StackName}-tick
            ScheduleExpression: cron(* * * * ? *)
            ScheduleExpressionTimezone: Asia/Shanghai
            FlexibleTimeWindow: {Mode: "OFF"}
            Input: '{"scheduled_time":"<aws.scheduler.scheduled-time>"}'
            RetryPolicy: {MaximumRetryAttempts: 2, MaximumEventAgeInSeconds: 900}
            DeadLetterConfig: {Arn: !GetAtt Failures.Arn}
        Due:
          Type: EventBridgeRule
          Properties:
            EventBusName: !Ref Bus
            Pattern: {source: [panqian], detail-type: [DeliveriesDue]}
            RetryPolicy: {MaximumEventAgeInSeconds: 900}

  ReconcileFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: rust-cargolambda, BuildProperties: {Binary: panqian-reconcile}}
    Properties:
      CodeUri: functions
      Timeout: 600
      LoggingConfig: {LogGroup: !Ref ReconcileLogs}
      # A word to the owner is a delivery too, which the push function then sends.
      Policies:
        - Statement:
            - Effect: Allow
              Action: [dynamodb:GetItem, dynamodb:Query]
              Resource: !GetAtt Table.Arn
              Condition:
                ForAllValues:StringLike:
                  dynamodb:LeadingKeys: [install, profile, calendar, reconcile, "delivery#*", "audit#*", "order*"]
            - Effect: Allow
              Action: dynamodb:PutItem
              Resource: !GetAtt Table.Arn
              Condition:
                ForAllValues:StringLike:
                  dynamodb:LeadingKeys: [reconcile, "delivery#*", "audit#*"]
            - {Effect: Allow, Action: events:PutEvents, Resource: !GetAtt Bus.Arn}
      EventInvokeConfig:
        MaximumRetryAttempts: 2
        MaximumEventAgeInSeconds: 3600
        DestinationConfig: {OnFailure: {Type: SQS, Destination: !GetAtt Failures.Arn}}
      Events:
        Nightly:
          Type: ScheduleV2
          Properties:
            Name: !Sub ${AWS::StackName}-reconcile
            ScheduleExpression: cron(0 22 * * ? *)
            ScheduleExpressionTimezone: Asia/Shanghai
            FlexibleTimeWindow: {Mode: "OFF"}
            Input: '{"scheduled_time":"<aws.scheduler.scheduled-time>"}'
            RetryPolicy: {MaximumRetryAttempts: 5, MaximumEventAgeInSeconds: 3600}
            DeadLetterConfig: {Arn: !GetAtt Failures.Arn}

  CalendarFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: rust-cargolambda, BuildProperties: {Binary: panqian-calendar}}
    Properties:
      CodeUri: functions
      Timeout: 300
      LoggingConfig: {LogGroup: !Ref CalendarLogs}
      Policies:
        - Statement:
            - Effect: Allow
              Action: [dynamodb:GetItem, dynamodb:Query]
              Resource: !GetAtt Table.Arn
              Condition:
                ForAllValues:StringLike:
                  dynamodb:LeadingKeys:
                    [install, profile, calendar, directory, upkeep, "delivery#*", "audit#*"]
            - Effect: Allow
              Action: dynamodb:PutItem
              Resource: !GetAtt Table.Arn
              Condition:
                ForAllValues:StringLike:
                  dynamodb:LeadingKeys: [calendar, directory, upkeep, "delivery#*", "audit#*"]
            - {Effect: Allow, Action: secretsmanager:GetSecretValue, Resource: !Ref OutsideTokens}
            - {Effect: Allow, Action: events:PutEvents, Resource: !GetAtt Bus.Arn}
      EventInvokeConfig:
        MaximumRetryAttempts: 2
        MaximumEventAgeInSeconds: 3600
        DestinationConfig: {OnFailure: {Type: SQS, Destination: !GetAtt Failures.Arn}}
      Events:
        Daily:
          Type: ScheduleV2
          Properties:
            Name: !Sub ${AWS::StackName}-refresh
            ScheduleExpression: cron(0 7 * * ? *)
            ScheduleExpressionTimezone: Asia/Shanghai
            FlexibleTimeWindow: {Mode: "OFF"}
            Input: '{"scheduled_time":"<aws.scheduler.scheduled-time>"}'
            RetryPolicy: {MaximumRetryAttempts: 5, MaximumEventAgeInSeconds: 3600}
            DeadLetterConfig: {Arn: !GetAtt Failures.Arn}
        Wanted:
          Type: EventBridgeRule
          Properties:
            EventBusName: !Ref Bus
            Pattern: {source: [panqian], detail-type: [RefreshWanted, CheckupWanted]}
            RetryPolicy: {MaximumEventAgeInSeconds: 900}

  JobsFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: rust-cargolambda, BuildProperties: {Binary: panqian-jobs}}
    Properties:
      CodeUri: functions
      MemorySize: 1769 # One whole core.
      Timeout: 300
      LoggingConfig: {LogGroup: !Ref JobsLogs}
      Policies:
        - Statement:
            - Effect: Allow
              Action: [dynamodb:GetItem, dynamodb:Query]
              Resource: !GetAtt Table.Arn
              Condition:
                ForAllValues:StringLike:
                  dynamodb:LeadingKeys: [calendar, directory, "market#*", "backtest*"]
            - Effect: Allow
              Action: dynamodb:PutItem
              Resource: !GetAtt Table.Arn
              Condition:
                ForAllValues:StringLike:
                  dynamodb:LeadingKeys: ["market#*", "backtest*"]
            - {Effect: Allow, Action: secretsmanager:GetSecretValue, Resource: !Ref OutsideTokens}
            - {Effect: Allow, Action: events:PutEvents, Resource: !GetAtt Bus.Arn}
      EventInvokeConfig:
        MaximumRetryAttempts: 1
        MaximumEventAgeInSeconds: 900
        DestinationConfig: {OnFailure: {Type: SQS, Destination: !GetAtt Failures.Arn}}
      Events:
        Queued:
          Type: EventBridgeRule
          Properties:
            EventBusName: !Ref Bus
            Pattern: {source: [panqian], detail-type: [BacktestQueued]}
            RetryPolicy: {MaximumEventAgeInSeconds: 900}

  McpLogs:
    Type: AWS::Logs::LogGroup
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties: {RetentionInDays: !Ref LogRetentionDays}

  PushLogs:
    Type: AWS::Logs::LogGroup
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties: {RetentionInDays: !Ref LogRetentionDays}

  ReconcileLogs:
    Type: AWS::Logs::LogGroup
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties: {RetentionInDays: !Ref LogRetentionDays}

  CalendarLogs:
    Type: AWS::Logs::LogGroup
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties: {RetentionInDays: !Ref LogRetentionDays}

  JobsLogs:
    Type: AWS::Logs::LogGroup
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties: {RetentionInDays: !Ref LogRetentionDays}

  Alarms:
    Type: AWS::SNS::Topic
    Properties:
      Subscription:
        - {Protocol: email, Endpoint: !Ref AlarmEmail}

  ProblemsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: >-
        A delivery failed, expired or is unknown, the audit has a finding, or the calendar is running
        out. Run `panqian --stack NAME push list`, `reconcile` and `doctor`.
      Namespace: Panqian
      MetricName: Problems
      Dimensions: [{Name: Stack, Value: !Ref AWS::StackName}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  FailuresAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A function gave up on an event. Read the failure queue, then purge it.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: !GetAtt Failures.QueueName}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  EndpointAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: >-
        The endpoint keeps failing. Read the mcp function's log, and see on the dashboard whether
        Lambda or the table is throttled.
      Namespace: AWS/ApiGateway
      MetricName: 5xx
      Dimensions: [{Name: ApiId, Value: !Ref HttpApi}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 4
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  # A schedule that never fires logs no error, so silence is the alarm.
  TickAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: No tick has succeeded for fifteen minutes, so nothing is being sent.
      Namespace: Panqian
      MetricName: PushHeartbeat
      Dimensions: [{Name: Stack, Value: !Ref AWS::StackName}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 3
      ComparisonOperator: LessThanThreshold
      Threshold: 1
      TreatMissingData: breaching
      AlarmActions: [!Ref Alarms]

  AuditAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The nightly audit has not run for over a day. On a new stack this clears at 22:00.
      Namespace: Panqian
      MetricName: ReconcileHeartbeat
      Dimensions: [{Name: Stack, Value: !Ref AWS::StackName}]
      Statistic: Sum
      Period: 3600
      EvaluationPeriods: 26
      ComparisonOperator: LessThanThreshold
      Threshold: 1
      TreatMissingData: breaching
      AlarmActions: [!Ref Alarms]

  Dashboard:
    Type: AWS::CloudWatch::Dashboard
    Properties:
      # Dashboards are global, and a stack's name is not.
      DashboardName: !Sub ${AWS::StackName}-${AWS::Region}
      DashboardBody: !Sub |
        {"start": "-P1D", "widgets": [
          {"type": "metric", "width": 8, "properties": {"title": "Messages", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
            ["Panqian", "Sent", "Stack", "${AWS::StackName}"],
            ["Panqian", "Problems", "Stack", "${AWS::StackName}"],
            ["Panqian", "PushHeartbeat", "Stack", "${AWS::StackName}"]]}},
          {"type": "metric", "width": 8, "properties": {"title": "Tool calls", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
            [{"expression": "SEARCH('{Panqian,Stack,Tool} MetricName=\"Calls\" Stack=\"${AWS::StackName}\"', 'Sum', 300)"}]]}},
          {"type": "metric", "width": 8, "properties": {"title": "Requests", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
            ["AWS/ApiGateway", "Count", "ApiId", "${HttpApi}"],
            ["AWS/ApiGateway", "4xx", "ApiId", "${HttpApi}"],
            ["AWS/ApiGateway", "5xx", "ApiId", "${HttpApi}"]]}},
          {"type": "metric", "width": 8, "properties": {"title": "Latency, p95", "region": "${AWS::Region}", "stat": "p95", "metrics": [
            ["AWS/ApiGateway", "Latency", "ApiId", "${HttpApi}"]]}},
          {"type": "metric", "width": 8, "properties": {"title": "Function errors", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
            ["AWS/Lambda", "Errors", "FunctionName", "${McpFunction}"],
            ["AWS/Lambda", "Errors", "FunctionName", "${PushFunction}"],
            ["AWS/Lambda", "Errors", "FunctionName", "${ReconcileFunction}"],
            ["AWS/Lambda", "Errors", "FunctionName", "${CalendarFunction}"],
            ["AWS/Lambda", "Errors", "FunctionName", "${JobsFunction}"]]}},
          {"type": "metric", "width": 8, "properties": {"title": "Throttles", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
            ["AWS/Lambda", "Throttles", "FunctionName", "${McpFunction}"],
            ["AWS/Lambda", "Throttles", "FunctionName", "${PushFunction}"],
            ["AWS/Lambda", "Throttles", "FunctionName", "${JobsFunction}"],
            ["AWS/DynamoDB", "ReadThrottleEvents", "TableName", "${Table}"],
            ["AWS/DynamoDB", "WriteThrottleEvents", "TableName", "${Table}"]]}},
          {"type": "metric", "width": 8, "properties": {"title": "Table units", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
            ["AWS/DynamoDB", "ConsumedReadCapacityUnits", "TableName", "${Table}"],
            ["AWS/DynamoDB", "ConsumedWriteCapacityUnits", "TableName", "${Table}"]]}},
          {"type": "metric", "width": 8, "properties": {"title": "Failed events", "region": "${AWS::Region}", "stat": "Maximum", "metrics": [
            ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${Failures.QueueName}"]]}}
        ]}

Outputs:
  McpUrl:
    Value: !Sub https://${HttpApi}.execute-api.${AWS::Region}.${AWS::URLSuffix}/mcp
  DashboardName:
    Value: !Ref Dashboard
  FailureQueue:
    Value: !Ref Failures
